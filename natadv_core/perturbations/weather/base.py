"""What every kind of weather shares: five severities, and layers that scale with the image."""

import math
from abc import abstractmethod
from collections.abc import Callable

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.resize import extent, shrink
from natadv_core.perturbations.bounded import Bounded, Paint

SIDE = 224
"""Sizes are set for an image with this longer side."""
_PATTERNS = 8


class Weather(Bounded):
    """The strength is the severity. A point is a pattern, and where the image lies in it.

    A severity between two whole ones is a blend of both.
    """

    size, measure = 3, "severity"

    @abstractmethod
    def apply(self, pixels: Pixels, level: int, point: Floats, unit: float) -> Pixels:
        """The image at severity `level` + 1. A blur of 1 px at `SIDE` is `unit` px here."""

    def prepare(self, sign: SignImage) -> Paint:
        # In a frame, blur is scaled to the sign, so that a severity harms it as it does a crop.
        around = sign.mask if sign.focus is None else sign.focus[extent(sign.focus.view(np.uint8))]
        unit = max(around.shape) / SIDE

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


def layer_over(
    pixels: Pixels, layers: Callable[[int, int], Pixels], level: int, point: Floats
) -> Pixels:
    """The part of a layer that lies over the image. `layers(pattern, level)` is 2 x SIDE wide."""
    layer = layers(min(int(point[0] * _PATTERNS), _PATTERNS - 1), level)
    height, width = (max(1, SIDE * side // max(pixels.shape[:2])) for side in pixels.shape[:2])
    left, top = (point[1:] * SIDE).astype(int).tolist()
    return shrink(layer[top : top + height, left : left + width], pixels.shape[1::-1])
