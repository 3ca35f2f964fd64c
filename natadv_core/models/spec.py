"""A model's spec: how pixels become its input, and what its output means."""

import ast
import csv
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from natadv_core.choices import BoxOrder, Channels, Fit, Layout, Output, Resize
from natadv_core.errors import InputError
from natadv_core.io.files import read_bytes, read_text

METADATA_KEY = "natadv"
REQUIRED = ("channels", "range", "resize")

Side = Annotated[int, msgspec.Meta(ge=1, le=4096)]
# Not tuple[Side, Side]: msgspec 0.23 crashes on a fixed tuple in a union with a bounded int.
Sides = Annotated[tuple[Side, ...], msgspec.Meta(min_length=2, max_length=2)]
Mean = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
Spread = Annotated[float, msgspec.Meta(gt=0, le=1e6)]


class Spec(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """docs/models.md describes each key. Pairs are height, then width."""

    channels: Channels
    range: Literal[1, 255]
    resize: Resize
    mean: Mean | tuple[Mean, ...] | None = None
    std: Spread | tuple[Spread, ...] | None = None
    size: Side | Sides | None = None
    crop: Side | Sides | None = None
    layout: Layout | None = None
    output: Output | None = None
    output_name: str | None = None
    labels: tuple[str | int, ...] | None = None
    format: Literal[1] = 1
    fit: Fit | None = None
    boxes: BoxOrder | None = None

    def to_json(self) -> str:
        return json.dumps({"format": self.format} | msgspec.to_builtins(self), indent=2) + "\n"


def make_spec(fields: Mapping[str, Any], origin: str) -> Spec:
    plain = {key: _plain(key, value) for key, value in fields.items()}
    try:
        return msgspec.convert(plain, Spec, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{origin}: {error}; the help of `natadv classify` lists the keys"
        ) from error


def _plain(key: str, value: Any) -> Any:
    """BGR is bgr, and a range of 255.0 is 255."""
    if key in ("channels", "resize", "layout", "output", "fit", "boxes") and isinstance(value, str):
        return value.strip().lower()
    return int(value) if key == "range" and value in (1.0, 255.0) else value


def resolve_spec(model: Path, metadata: Mapping[str, str], flags: Mapping[str, Any]) -> Spec:
    """Flags override the JSON file beside the model, which overrides the model's metadata."""
    beside = model.with_suffix(".json")
    fields = metadata_fields(model, metadata)
    fields |= file_fields(beside) | dict(flags)
    if missing := [key for key in REQUIRED if key not in fields]:
        raise InputError(
            f"{model}: its preprocessing is unknown, and a guess would cost accuracy unseen. "
            f"Run `natadv spec {model} LABELLED_IMAGES -o {beside}`, "
            f"or pass {' '.join(f'`{key}=`' for key in missing)}"
        )
    return make_spec(fields, str(beside) if beside.exists() and not flags else f"spec of {model}")


def file_fields(path: Path) -> dict[str, Any]:
    """The keys in a spec's file. One that is missing, or that a shell has emptied, has none."""
    data = read_bytes(path) if path.exists() else b""
    return _parse_object(data, str(path)) if data.strip() else {}


def metadata_fields(model: Path, metadata: Mapping[str, str]) -> dict[str, Any]:
    """natadv's own spec, or what Ultralytics writes into a detector."""
    if (
        METADATA_KEY in metadata
        or not metadata.keys() >= {"names", "stride"}
        or metadata.get("task") == "classify"
    ):
        return _parse_object(metadata.get(METADATA_KEY, "{}").encode(), f"metadata of {model}")
    try:
        names, size = (ast.literal_eval(metadata.get(key, "None")) for key in ("names", "imgsz"))
        labels = [names[index] for index in range(len(names))]
    except (ValueError, SyntaxError, LookupError, TypeError) as error:
        raise InputError(
            f"{model}: the names in its metadata are damaged; export it again"
        ) from error
    usual = {"channels": "rgb", "range": 1, "resize": "cv2-linear", "fit": "letterbox"}
    return usual | {"labels": labels, "size": size}


def _parse_object(data: bytes, origin: str) -> dict[str, Any]:
    fields = _parse_json(data, origin)
    if not isinstance(fields, dict):
        raise InputError(f"{origin}: a spec must be a JSON object; `natadv spec` writes one")
    return fields


def _parse_json(data: bytes, origin: str) -> Any:
    try:
        return json.loads(data)
    except ValueError as error:
        raise InputError(f"{origin} is not valid JSON ({error}); mend or remove it") from error


def read_labels(value: str) -> Any:
    """Class names from a text file (one a line), a JSON list or spec, or a list with commas."""
    path = Path(value)
    if "," in value and path.suffix.lower() not in (".txt", ".json"):
        return [name.strip() for name in next(csv.reader([value], skipinitialspace=True))]
    if path.suffix.lower() != ".json":
        if names := [line.strip() for line in read_text(path).splitlines() if line.strip()]:
            return names
        raise InputError(f"{value} is empty; list one class name a line")
    content = _parse_json(read_bytes(path), value)
    return content.get("labels", content) if isinstance(content, dict) else content
