"""A leaf, bundled or from a photo, ready to be turned and scaled."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.choices import LEAF_SPECIES
from natadv_core.errors import InputError
from natadv_core.imaging.codecs import decode_image, is_cutout
from natadv_core.io.files import read_bytes
from natadv_core.masks.leaf import leaf_mask
from natadv_core.perturbations.leaves.drawing import draw_leaf
from natadv_core.perturbations.sprite import Sprite, in_square

_USUAL_SIDE = 256


class Leaf(Sprite):
    """A sprite whose outline is known, so that it can be kept wholly on a sign."""

    def __init__(self, name: str, picture: Callable[[int], Pixels]) -> None:
        super().__init__(name, picture, _USUAL_SIDE)
        solid = (self.at_least(_USUAL_SIDE)[..., 3] > 127).view(np.uint8)
        hull = cv2.convexHull(np.argwhere(solid)[:, ::-1].astype(np.int32))[:, 0]
        lattice = np.argwhere(solid[::24, ::24])[:, ::-1] * 24
        self.points: Floats = (np.concatenate([hull, lattice]) + 0.5) / _USUAL_SIDE - 0.5
        """Its outermost points and some inner ones, as (x, y) from the centre of a unit square."""

    @classmethod
    def load(cls, name: str) -> Leaf:
        """A bundled species, or a photo of a leaf: cut out, or on a plain background."""
        if name in LEAF_SPECIES:
            return cls(name, partial(draw_leaf, name))
        try:
            square = _cut_out(*decode_image(read_bytes(Path(name))))
        except InputError as error:
            bundled = "" if Path(name).exists() else f", or choose {', '.join(LEAF_SPECIES)}"
            raise InputError(f"`leaf=` {name}: {error}{bundled}") from error
        return cls(Path(name).name, lambda _: square)

    def sprite(self, side: float, degrees: float, radius: int) -> Pixels:
        """Premultiplied RGBA, turned anticlockwise, in the middle of a square 2 x radius wide."""
        level = len(picture := self.at_least(side))
        middle = (level - 1) / 2
        turn: Floats = cv2.getRotationMatrix2D((middle, middle), degrees, side / level)
        turn[:, 2] += radius - 0.5 - middle
        return cv2.warpAffine(picture, turn, (2 * radius, 2 * radius))


def _cut_out(pixels: Pixels, alpha: Pixels | None) -> Pixels:
    if alpha is None or not is_cutout(alpha):
        # Lose the outermost pixels, which are part background and would show as a pale rim.
        rim = np.ones((3, 3), np.uint8)
        inner = cv2.erode(leaf_mask(pixels) * np.uint8(255), rim, iterations=len(pixels) // 600 + 1)
        alpha = cv2.GaussianBlur(inner, (3, 3), 0)
    if np.count_nonzero(alpha > 127) < 16:
        raise InputError("no leaf found; leave the leaf opaque")
    return in_square(pixels, alpha)
