"""A cast shadow, as in AdvShadow (Zhong et al. 2022): a triangle in which lightness is lower."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.lab import from_lab, to_lab
from natadv_core.perturbations.bounded import Bounded, Paint, overlaid, polygon_cover

_PENUMBRA = 0.8 / 32  # a 3 x 3 Gaussian on a 32 px sign
_TILE = 256


@dataclass(frozen=True)
class Shadow(Bounded):
    """The strength is the share of lightness lost."""

    name = "shadow"
    size = 6
    measure = "darkness"

    def prepare(self, sign: SignImage) -> Paint:
        # Shading is slow, so on a large photo only the tiles under the shadow get it.
        origins = list(product(*(range(0, side, _TILE) for side in sign.size)))

        @lru_cache(maxsize=len(origins))
        def shaded(darkness: float, top: int, left: int) -> Pixels:
            lab = to_lab(sign.face[top : top + _TILE, left : left + _TILE])
            return from_lab(cv2.multiply(lab, np.array([1 - darkness, 1, 1, 0])))

        def paint(darkness: float, point: Floats) -> Pixels:
            cover, face = polygon_cover(_corners(point), sign.size, _PENUMBRA), sign.face.copy()
            for top, left in origins:
                if cv2.hasNonZero(cover[tile := np.s_[top : top + _TILE, left : left + _TILE]]):
                    face[tile] = overlaid(face[tile], shaded(darkness, top, left), cover[tile])
            return face

        return paint

    def describe(self, point: Floats) -> Record:
        return {"corners": _corners(point).round(3).tolist()}


def _corners(point: Floats) -> Floats:
    """(x, y) in shares of the sign's box. They may lie half a side beyond it."""
    return np.asarray(2 * point.reshape(3, 2) - 0.5)
