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
    if start.startswith(b"["):
        return b'"coordinates"' in start
    return b'"file_name"' in start and b'"image"' not in start


def json_table(text: str) -> tuple[list[str], list[Row]]:
    """The header, and a row for each image or for each object in it."""
    try:
        rows = list(_create_ml(text) if text.lstrip().startswith("[") else _hugging_face(text))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError("an object lacks its box or its class; export it again") from error
    header = list(dict.fromkeys(key for _, row in rows for key in row))
    return header, [(number, [_cell(row.get(key)) for key in header]) for number, row in rows]


def _hugging_face(text: str) -> Iterator[tuple[int, Record]]:
    """`objects` has a list of COCO's boxes, and a list of their classes."""
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        with naming(f"line {number}"):
            record = records.loads(line.encode())
        if not isinstance(objects := record.get("objects"), dict) or "bbox" not in objects:
            yield number, record
            continue
        del record["objects"]
        boxes = [dict(zip(_COCO_BOX, box, strict=True)) for box in objects["bbox"]]
        classes = next((objects[key] for key in _CLASSES if key in objects), [None] * len(boxes))
        signs = [box | {"label": name} for box, name in zip(boxes, classes, strict=True)]
        yield from ((number, record | sign) for sign in signs or [{}])


def _create_ml(text: str) -> Iterator[tuple[int, Record]]:
    for number, frame in enumerate(parsed(text, ".json"), 1):
        signs = [
            {to: own["coordinates"][key] for key, to in _CREATE_ML_BOX.items()}
            | {"label": own["label"]}
            for own in frame.get("annotations", frame.get("annotation"))
        ]
        path = frame.get("image", frame.get("imagefilename"))
        yield from ((number, {"path": path} | sign) for sign in signs or [{}])


def _cell(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
