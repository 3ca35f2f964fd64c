"""A model's spec: how pixels become its input, and what its output means."""

import csv
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from natadv_core.choices import BoxOrder, Channels, Fit, Layout, Output, Resize
from natadv_core.errors import InputError, naming
from natadv_core.io.class_names import names_in, read_class_names
from natadv_core.io.files import read_bytes
from natadv_core.io.folders import is_file

METADATA_KEY = "natadv"
REQUIRED = ("channels", "range", "resize")
_CHOICES = ("channels", "resize", "layout", "output", "fit", "boxes", "equalize")
_LISTS = (".txt", ".json", ".csv", ".tsv", ".yaml", ".yml")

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
    max_size: Side | None = None
    boxes: BoxOrder | None = None
    equalize: Literal["histogram", "clahe"] | None = None
    clip_limit: Spread | None = None
    tiles: Annotated[int, msgspec.Meta(ge=1, le=64)] | None = None
    doubt: str | None = None
    remarks: tuple[str, ...] = ()
    """Which of its author's files it was read from. It is to be said, and is never stored."""

    def to_json(self) -> str:
        stored = msgspec.to_builtins(msgspec.structs.replace(self, remarks=()))
        return json.dumps({"format": self.format} | stored, indent=2) + "\n"


def make_spec(fields: Mapping[str, Any], origin: str) -> Spec:
    with naming(origin):
        plain = {key: _plain(key, value) for key, value in fields.items()}
    try:
        return msgspec.convert(plain, Spec, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{origin}: {error}; the help of `natadv classify` lists the keys"
        ) from error


def _plain(key: str, value: Any) -> Any:
    """BGR is bgr, and a range of 255.0 is 255."""
    if key in _CHOICES and isinstance(value, str):
        return value.strip().lower()
    if key == "labels" and isinstance(value, dict):
        return names_in(value)
    return int(value) if key == "range" and value in (1.0, 255.0) else value


def file_fields(path: Path) -> dict[str, Any]:
    """The keys in a spec's file. One that is missing, or that a shell has emptied, has none."""
    data = read_bytes(path) if path.exists() else b""
    return _parse_object(data, str(path)) if data.strip() else {}


def metadata_fields(model: Path, metadata: Mapping[str, str]) -> dict[str, Any]:
    """The keys of the spec that `natadv export` writes into a model."""
    return _parse_object(metadata.get(METADATA_KEY, "{}").encode(), f"metadata of {model}")


def _parse_object(data: bytes, origin: str) -> dict[str, Any]:
    try:
        fields = json.loads(data)
    except ValueError as error:
        raise InputError(f"{origin} is not valid JSON ({error}); mend or remove it") from error
    if not isinstance(fields, dict):
        raise InputError(f"{origin}: a spec must be a JSON object; `natadv spec` writes one")
    return fields


def read_labels(value: str) -> list[str]:
    """Class names from a file, or from a list with commas."""
    if "," in value and Path(value).suffix.lower() not in _LISTS and not is_file(value):
        return [name.strip() for name in next(csv.reader([value], skipinitialspace=True))]
    return read_class_names(Path(value))
