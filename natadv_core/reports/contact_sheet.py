"""A contact sheet: before, after and their difference, with what the classifier read."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from natadv_core.arrays import Pixels
from natadv_core.data.sample import Record, Sample
from natadv_core.imaging.codecs import flattened
from natadv_core.imaging.resize import shrink

MAX_PANELS = 60
_TILE, _GAP, _TEXT, _COLUMNS = 160, 4, 22, 3
_INK, _RIGHT, _WRONG = (30, 30, 30), (0, 110, 50), (190, 20, 20)


@dataclass(frozen=True)
class Caption:
    """A prediction, as it is written under a picture."""

    label: str
    confidence: float | None
    wrong: bool

    @classmethod
    def of(cls, prediction: object, truth: object = None) -> Caption | None:
        """From a record's prediction. Without a label, `truth` is the clean image's reading."""
        if not isinstance(prediction, dict) or "label" not in prediction:
            return None
        right = prediction.get("correct", truth in (None, prediction["label"]))
        return cls(str(prediction["label"]), prediction.get("confidence"), not right)


def panel(before: Sample, after: Sample, measures: Record) -> Pixels:
    """One pair. Each sample's `prediction` is written under it."""
    image = Image.new("RGB", (3 * _TILE + 2 * _GAP, _TILE + 2 * _TEXT), "white")
    first, second = (
        flattened(flattened(s.pixels, before.alpha), after.alpha) for s in (before, after)
    )
    difference = cv2.convertScaleAbs(cv2.absdiff(first, second), alpha=2)
    for column, pixels in enumerate((first, second, difference)):
        scale = _TILE / max(pixels.shape[:2])
        tile = Image.fromarray(
            shrink(pixels, [max(1, int(n * scale)) for n in pixels.shape[1::-1]])
        )
        left = column * (_TILE + _GAP) + (_TILE - tile.width) // 2
        image.paste(tile, (left, _TEXT + (_TILE - tile.height) // 2))
    variant = f" #{after.record['variant']}" if "variant" in after.record else ""
    write(image, (0, 4), after.id, image.width, variant)
    clean = Caption.of(before.record.get("prediction"))
    changed = Caption.of(after.record.get("prediction"), clean and clean.label)
    for column, (reading, name) in enumerate(((clean, "before"), (changed, "after"))):
        place = (column * (_TILE + _GAP), _TEXT + _TILE + 3)
        write(image, place, reading or name, _TILE)
    legibility = (
        "" if measures["legibility"] is None else f", legibility {measures['legibility']:.2f}"
    )
    place = (2 * (_TILE + _GAP), _TEXT + _TILE + 3)
    write(image, place, f"SSIM {measures['ssim']:.2f}{legibility}", _TILE)
    return np.asarray(image)


def write(
    image: Image.Image, place: tuple[int, int], text: str | Caption, width: int, ending: str = ""
) -> None:
    """Shorten the text, but not its ending, to fit. A reading is green or red."""
    colour = _INK
    if isinstance(text, Caption):
        ending = "" if text.confidence is None else f" {text.confidence:.0%}"
        colour, text = _WRONG if text.wrong else _RIGHT, text.label
    font, text = ImageFont.load_default(13), " ".join(text.split())[:120]
    shortened = (text if n == len(text) else f"{text[:n]}..." for n in range(len(text), -1, -1))
    fitting = next((s for s in shortened if font.getlength(s + ending) <= width), "")
    ImageDraw.Draw(image).text(place, fitting + ending, colour, font)


def contact_sheet(panels: list[Pixels]) -> Pixels:
    columns = min(_COLUMNS, math.ceil(len(panels) / 3))
    framed = [np.pad(p, ((6, 6), (10, 10), (0, 0)), constant_values=255) for p in panels]
    framed += [np.full_like(framed[0], 255)] * (-len(framed) % columns)
    return np.vstack([np.hstack(framed[i : i + columns]) for i in range(0, len(framed), columns)])
