"""What every kind of weather shares: five severities, and layers that scale with the image."""

import math
import os
from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.resize import extent, shrink
from natadv_core.masks.masker import Masker
from natadv_core.perturbations.bounded import Bounded, Paint

SIDE = 224
"""Sizes are set for an image with this longer side."""
_PATTERNS = 8
_USUAL_SIGN = 1 / 16  # of a frame's longer side
_LEAST_SPAN = 1 / 6  # of the same. In a smaller layer, flakes and drops would blend into haze.


class Weather(Bounded):
    """The strength is the severity. A point is a pattern, and where the image lies in it.

    A severity between two whole ones is a blend of both.
    """

    size, measure = 3, "severity"

    @abstractmethod
    def apply(self, pixels: Pixels, level: int, point: Floats, unit: float) -> Pixels:
        """The image at severity `level` + 1. A blur of 1 px at `SIDE` is `unit` px here."""

    def prepare(self, sign: SignImage) -> Paint:
        unit = _sign_side(sign) / SIDE

        def paint(severity: float, point: Floats) -> Pixels:
            level = math.ceil(severity) - 1
            image = self.apply(sign.face, level, point, unit)
            if (share := severity - level) < 1:
                milder = self.apply(sign.face, level - 1, point, unit) if level else sign.face
                return cv2.addWeighted(image, share, milder, 1 - share, 0)
            return image

        return paint

    def describe(self, point: Floats) -> Record:
        return {"pattern": point.round(4).tolist()} if len(point) else {}


def _sign_side(sign: SignImage) -> float:
    """Sizes follow the sign, so that a severity harms one in a frame as it does a crop."""
    if sign.focus is not None:
        return float(max(sign.focus[extent(sign.focus.view(np.uint8))].shape))
    if (root := sign.root) not in _frames:
        _frames[root] = _masker(os.getpid()).is_frame(root.pixels)
    return float(max(sign.mask.shape)) * (_USUAL_SIGN if _frames[root] else 1)


_frames = WeakKeyDictionary[SignImage, bool]()


@cache
def _masker(process: int) -> Masker:
    """One for each process, since a forked worker cannot use its parent's network."""
    return Masker()


def layer_over(
    pixels: Pixels,
    layers: Callable[[int, int], Pixels],
    level: int,
    point: Floats,
    unit: float | None = None,
) -> Pixels:
    """The part of a layer that lies over the image. `layers(pattern, level)` is 2 x SIDE wide.

    With `unit`, the layer has the sign's scale, and is repeated to fill a frame.
    """
    layer = layers(min(int(point[0] * _PATTERNS), _PATTERNS - 1), level)
    longer = max(pixels.shape[:2])
    span = longer if unit is None else round(max(unit * SIDE, _LEAST_SPAN * longer))
    height, width = (max(1, SIDE * side // span) for side in pixels.shape[:2])
    return shrink(repeated(layer, point, height, width), pixels.shape[1::-1])


def repeated(layer: Pixels, point: Floats, height: int, width: int) -> Pixels:
    """A part of the layer, from the point's place in it. The layer starts over at its edges."""
    left, top = (point[1:] * SIDE).astype(int).tolist()
    below, beside = max(0, top + height - len(layer)), max(0, left + width - len(layer))
    if below or beside:
        layer = cv2.copyMakeBorder(layer, 0, below, 0, beside, cv2.BORDER_WRAP)
    return layer[top : top + height, left : left + width]
