"""The review page: one HTML file that needs no network."""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import cv2
from jinja2 import Environment, StrictUndefined

from natadv_core.arrays import Pixels
from natadv_core.io.records import without_absolute_paths
from natadv_core.io.reviews import FORMAT
from natadv_core.reports.review.classes import ReviewClasses
from natadv_core.reports.review.images import ReviewImage
from natadv_core.text import inert, printable

# Without subsampling of colour, which would smear a red rim.
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, 0x111111)


def review_page(images: Sequence[ReviewImage], size: int, classes: ReviewClasses | None) -> bytes:
    """It asks which of the `classes` each image shows, or without them how natural it looks.

    The key, which the script opens only to save the answers, is in base64. That keeps it from
    being seen by accident, and no more.
    """
    names = classes.names() if classes else []
    examples = classes.examples if classes else {}
    numbers = {name: number for number, name in enumerate(names)}
    key = [
        {
            "fingerprint": image.fingerprint,
            "sign": image.sign,
            "kind": _cell(image.kind),
            "id": _cell(without_absolute_paths(image.id)),
            "truth": numbers[classes.truths[image.fingerprint]] if classes else None,
        }
        for image in images
    ]
    sealed = json.dumps({"format": FORMAT, "images": key, "names": list(map(_cell, names))})
    data: dict[str, Any] = {
        "page": hashlib.sha256(f"{size} {sealed}".encode()).hexdigest()[:16],
        "images": [_data_uri(image.pixels) for image in images],
        "key": base64.b64encode(sealed.encode()).decode(),
    }
    template, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string(template).render(
        data=data,
        size=size,
        choices=[(printable(n), _data_uri(examples[n]) if n in examples else None) for n in names],
        pictured=bool(examples),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode()


def _cell(text: str) -> str:
    """A spreadsheet that is set to semicolons starts a new cell after each, even within quotes."""
    return re.sub(r'[^; "][^;]*', lambda part: inert(part[0]), printable(text))


def _data_uri(pixels: Pixels) -> str:
    data = cv2.imencode(".jpg", pixels[..., ::-1], _JPEG)[1].tobytes()
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"
