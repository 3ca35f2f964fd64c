"""Manifests in JSON, as tables: Hugging Face's metadata.jsonl, and Create ML's list of frames."""

import json
from collections.abc import Iterator
from typing import Any

from natadv_core.data.sample import Record
from natadv_core.errors import InputError, naming
from natadv_core.io import records
from natadv_core.io.class_names import parsed
from natadv_core.io.delimited import Row

_CLASSES = ("label", "labels", "category", "categories", "category_id")
_COCO_BOX = ("bbox_x", "bbox_y", "bbox_width", "bbox_height")
_CREATE_ML_BOX = {"x": "bbox_cx", "y": "bbox_cy", "width": "bbox_width", "height": "bbox_height"}


def is_json_table(start: bytes) -> bool:
    """By its first bytes. natadv's own JSON records name their `image`, and are no table."""
    listed = start.startswith(b"[") and b'"coordinates"' in start
    return listed or (b'"file_name"' in start and b'"image"' not in start)


def json_table(text: str) -> tuple[list[str], list[Row]]:
    """The header, and a row for each image or for each object in it."""
    try:
        rows = [(n, row) for n, entry in enumerate(_entries(text), 1) for row in _rows(entry)]
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError("an object lacks its box or its class; export it again") from error
    header = list(dict.fromkeys(key for _, row in rows for key in row))
    return header, [(number, [_cell(row.get(key)) for key in header]) for number, row in rows]


def _entries(text: str) -> Iterator[Record]:
    if text.lstrip().startswith("["):
        yield from parsed(text, ".json")
        return
    for number, line in enumerate(text.splitlines(), 1):
        with naming(f"line {number}"):
            yield records.loads(line.encode()) if line.strip() else {}


def _rows(entry: Record) -> list[Record]:
    if isinstance(objects := entry.get("objects"), dict) and "bbox" in objects:  # Hugging Face
        boxes = [dict(zip(_COCO_BOX, box, strict=True)) for box in entry.pop("objects")["bbox"]]
        classes = next((objects[key] for key in _CLASSES if key in objects), [None] * len(boxes))
        signs = [box | {"label": name} for box, name in zip(boxes, classes, strict=True)]
    else:
        signs = [
            {to: own["coordinates"][key] for key, to in _CREATE_ML_BOX.items()}
            | {"label": own["label"]}
            for own in entry.pop("annotations", None) or entry.pop("annotation", ())
        ]
    return [entry | sign for sign in signs or [{}] if entry]


def _cell(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
