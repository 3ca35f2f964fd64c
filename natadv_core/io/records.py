"""A sample as a PNG or as a line of JSON, and back. docs/pipes.md describes the format."""

import base64
import json
import math
import re
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import Any

from natadv_core.data.sample import Record, Sample
from natadv_core.errors import InputError
from natadv_core.imaging.codecs import decode_image, decode_mask, encode_mask, encode_png
from natadv_core.io import png
from natadv_core.io.files import read_bytes

FORMAT = 1
STAMP = "natadv"
"""The field that holds the format version and the fingerprint of the pixels described."""

_KEYWORD = b"natadv\0"
_MAX_TEXT = 60_000
_MAX_DEPTH = 100
# Private chunks. A capital last letter tells editors to drop the chunk when pixels change.
_MASK, _ORIGINAL, _BULKY_RECORD = b"naMK", b"naOR", b"naRC"
_ABSOLUTE = re.compile(r"(file:|~\w*|[A-Za-z]:)?[/\\]+[^\s/\\]")
_IMAGE_FIELDS = ("image", "mask", "original")


def dumps(record: Record) -> bytes:
    """One line of strict JSON, in ASCII, so that it survives any locale and any file name."""
    return json.dumps(record, separators=(",", ":"), allow_nan=False).encode() + b"\n"


def loads(text: bytes) -> Record:
    try:
        record = json.loads(text, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"not a whole JSON record ({error}); write one object per line, as jq -c does"
        ) from error
    if not isinstance(record, dict):
        raise InputError("a record must be a JSON object; write one per line, as jq -c '.[]' does")
    _require_shallow(record)
    return record


def _require_shallow(record: Record) -> None:
    """Python can read records that are nested too deep for it to write."""
    level: list[Any] = [record]
    for _ in range(_MAX_DEPTH):
        inner = chain.from_iterable(v.values() if isinstance(v, dict) else v for v in level)
        if not (level := [value for value in inner if isinstance(value, dict | list)]):
            return
    raise InputError(f"the record is nested over {_MAX_DEPTH} levels deep; flatten it")


def _finite(text: str) -> float | None:
    return value if math.isfinite(value := float(text)) else None


def stamped(sample: Sample) -> Record:
    return sample.record | {STAMP: {"format": FORMAT, "pixels": sample.digest}}


def without_absolute_paths(value: Any) -> Any:
    """Each one in a record is cut to its file's name, since images and reports get shared."""
    if isinstance(value, dict):
        return {k: v if k == "label" else without_absolute_paths(v) for k, v in value.items()}
    if isinstance(value, list):
        return [without_absolute_paths(item) for item in value]
    if isinstance(value, str) and _ABSOLUTE.match(value):
        return PureWindowsPath(value).name  # it splits at both slashes
    return value


def to_png(sample: Sample) -> bytes:
    record = without_absolute_paths(stamped(sample))
    text = dumps(record).rstrip()
    extra = {}
    if len(text) > _MAX_TEXT:
        extra[_BULKY_RECORD] = text
        text = dumps({key: record[key] for key in ("id", "label", STAMP) if key in record})
    if sample.mask is not None:
        extra[_MASK] = encode_mask(sample.mask)
    if sample.original:
        extra[_ORIGINAL] = sample.original
    image = encode_png(sample.pixels, sample.alpha)
    return png.with_chunks(image, {b"tEXt": _KEYWORD + text} | extra)


def to_json(sample: Sample) -> bytes:
    images = {
        "image": encode_png(sample.pixels, sample.alpha),
        "mask": None if sample.mask is None else encode_mask(sample.mask),
        "original": sample.original,
    }
    uris = {
        key: "data:image/png;base64," + base64.b64encode(data).decode()
        for key, data in images.items()
        if data
    }
    return dumps(without_absolute_paths(stamped(sample)) | uris)


def from_image(data: bytes) -> Sample:
    """Any image file. A PNG that natadv wrote brings its record, mask and original along."""
    found: dict[bytes, bytes] = {}
    for kind, content in png.chunks(data) if data.startswith(png.SIGNATURE) else ():
        if kind == b"tEXt" and content[: len(_KEYWORD)] == _KEYWORD:
            found[kind] = bytes(content[len(_KEYWORD) :])
        elif kind in (_MASK, _ORIGINAL, _BULKY_RECORD):
            found[kind] = bytes(content)
    pixels, alpha = decode_image(data)
    if not (text := found.get(_BULKY_RECORD) or found.get(b"tEXt")):
        return Sample(pixels, alpha=alpha)
    return _restore(Sample(pixels, loads(text), alpha), found.get(_MASK), found.get(_ORIGINAL))


def stored_record(path: Path) -> Record | None:
    """The record in a PNG that natadv wrote, read without its pixels. None for any other file."""
    with suppress(InputError):
        head = read_bytes(path, 2 * _MAX_TEXT)
        for kind, content in png.chunks(head) if head.startswith(png.SIGNATURE) else ():
            if kind == b"tEXt" and content[: len(_KEYWORD)] == _KEYWORD:
                return loads(bytes(content[len(_KEYWORD) :]))
    return None


def from_record(record: Record, folder: Path) -> Sample:
    """A record whose images are data URIs, or paths that start from `folder`."""
    image, mask, original = (_image_bytes(record, key, folder) for key in _IMAGE_FIELDS)
    if image is None:
        raise InputError(
            "the record has no image; measuring tools drop the pixels, so pipe from an image tool"
        )
    carried = from_image(image)
    fields = {key: value for key, value in record.items() if key not in _IMAGE_FIELDS}
    given = _restore(Sample(carried.pixels, fields), mask, original)
    return replace(
        carried,
        record=carried.record | given.record,
        mask=carried.mask if given.mask is None else given.mask,
        original=given.original or carried.original,
    )


def _image_bytes(record: Record, key: str, folder: Path) -> bytes | None:
    value = record.get(key)
    if value is None or value == "":
        return None
    if not isinstance(value, str):
        raise InputError(f"the record's {key} must be a path or a data URI")
    if not value.startswith("data:"):
        return read_bytes(folder / value, png.MAX_BYTES)
    try:
        return base64.b64decode(value.partition(",")[2])
    except ValueError as error:
        raise InputError(f"the record's {key} is cut off or not base64; write it again") from error


def _restore(sample: Sample, mask: bytes | None, original: bytes | None) -> Sample:
    """Attach the mask and the original, unless the pixels have changed since they were stored."""
    record = dict(sample.record)
    stamp = record.pop(STAMP, None)
    if stamp is not None and (not isinstance(stamp, dict) or stamp.get("format") != FORMAT):
        raise InputError("the record is in a newer or unknown format; upgrade natadv")
    if stamp is not None and stamp.get("pixels") != sample.digest:
        return replace(sample, record=record).repainted(sample.pixels)
    if original and not png.is_bare(original):
        original = encode_png(*decode_image(original))  # this sheds a camera's metadata
    decoded = None if mask is None else decode_mask(mask)
    return replace(sample, record=record, mask=decoded, original=original)
