"""An object marked in a frame, and the geometry of its box."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.errors import InputError

type Box = tuple[float, float, float, float]
"""x1, y1, x2, y2, in pixels of the upright image."""
type Window = tuple[slice, slice]
"""Rows and columns of an image."""

_MARGIN, _LEAST_MARGIN = 0.1, 5  # of the box's side, and in pixels: as around GTSRB's crops


@dataclass(frozen=True)
class Annotation:
    """One object, as a data set describes it."""

    box: Box
    name: str | None
    index: int | None = None
    """The number that the data set gives its class, besides the name."""
    polygons: list[list[float]] = field(default_factory=list)
    """Its outline, in one or more parts of x, y, x, y and so on."""
    fields: dict[str, Any] = field(default_factory=dict)


def to_box(value: Any) -> Box:
    try:
        x1, y1, x2, y2 = (round(float(number), 2) for number in value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{value!r} is no box; give x1, y1, x2 and y2 in pixels") from error
    if not (math.isfinite(x1 + y1 + x2 + y2) and x2 - x1 >= 1 and y2 - y1 >= 1):
        raise InputError(f"the box {[x1, y1, x2, y2]} is empty; give x1, y1, x2 and y2 in pixels")
    return x1, y1, x2, y2


def window_of(box: Box, shape: tuple[int, ...]) -> Window:
    """The box with a margin, which is what a classifier sees. A crop of one sign is left whole."""
    spans = [(box[1], box[3], shape[0]), (box[0], box[2], shape[1])]
    if any(min(high, side) - max(low, 0) < (high - low) / 2 for low, high, side in spans):
        raise InputError(
            f"the box {list(box)} lies outside the image, which is {shape[1]}x{shape[0]}; mend the "
            "annotation, or give the image at the size that was annotated"
        )
    margins = [max(_MARGIN * (high - low), _LEAST_MARGIN) for low, high, _ in spans]
    pairs = list(zip(spans, margins, strict=True))
    if all(max(low, side - high) <= 2 * margin for (low, high, side), margin in pairs):
        return slice(0, shape[0]), slice(0, shape[1])
    rows, columns = (
        slice(max(0, round(low - margin)), min(side, round(high + margin)))
        for (low, high, side), margin in pairs
    )
    return rows, columns


def overlaps(box: Box | Floats, boxes: Floats) -> Floats:
    """The intersection over union of one box with each row."""
    own = np.asarray(box)
    shared = (np.minimum(own[2:], boxes[:, 2:]) - np.maximum(own[:2], boxes[:, :2])).clip(0).prod(1)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1) + (own[2:] - own[:2]).prod()
    return np.asarray(shared / np.maximum(areas - shared, 1e-9))
