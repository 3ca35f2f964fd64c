"""The textures that all signs share, since drawing one costs more than painting with it.

A sign takes one variant of each sheet, mirrored and shifted by its seed. A variant shows the same
pattern at every size, and does not depend on what was drawn before it.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.noise import fractal
from natadv_core.imaging.resize import shrink
from natadv_core.perturbations.wear import marks

VARIANTS = 24
_SIDES = (24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536)
_LEAST_DRAWN = 128  # smaller ones are shrunk from this, as a camera would see them
_MOST_KEPT = 384  # all variants up to this side take 80 MB
_NOISE, _SIGNED, _SHARE = (-4.0, 4.0), (-1.0, 1.0), (0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Sheet:
    """Fields that belong together, as the channels of one square 8-bit image."""

    ranges: Mapping[str, tuple[float, float]]
    """By field, the values that 0 and 255 stand for."""
    draw: Callable[[Generator, int], list[Floats]]

    def lay(self, variant: int, pose: Floats, sigma: float, onto: Mapping[str, Floats]) -> None:
        """Fill this sheet's fields in `onto`. `pose` maps the unit square to their pixels."""
        height, width = next(iter(onto.values())).shape
        side = _SIDES[bisect_left(_SIDES, max(height, width))]
        image = (_small if side <= _MOST_KEPT else _large)(self, variant, side)
        from_pixels = np.array([(1 / side, 0, 0.5 / side), (0, 1 / side, 0.5 / side), (0, 0, 1)])
        warp = pose @ from_pixels - [(0, 0, 0.5), (0, 0, 0.5)]
        laid = cv2.warpAffine(image, warp, (width, height), borderMode=cv2.BORDER_REFLECT)
        if sigma > 0.45:  # resampling has blurred it that much
            laid = cv2.GaussianBlur(laid, (2 * round(2 * sigma) + 1,) * 2, (sigma**2 - 0.15) ** 0.5)
        for (name, (low, high)), plane in zip(self.ranges.items(), cv2.split(laid), strict=True):
            cv2.addWeighted(plane, (high - low) / 255, plane, 0, low, onto[name], cv2.CV_32F)


def _image(sheet: Sheet, variant: int, side: int) -> Pixels:
    if side < _LEAST_DRAWN:
        return shrink(_small(sheet, variant, _LEAST_DRAWN), (side, side))
    fields = sheet.draw(np.random.default_rng([SHEETS.index(sheet), variant]), side)
    planes = [
        cv2.addWeighted(field, 255 / (high - low), field, 0, 255 * low / (low - high), dtype=0)
        for field, (low, high) in zip(fields, sheet.ranges.values(), strict=True)
    ]
    return cv2.merge(planes)


_small, _large = cache(_image), lru_cache(6)(_image)


def _noise(rng: Generator, side: int) -> list[Floats]:
    return [
        fractal(rng, side, (3, 3), 0.6),
        fractal(rng, side, (6, 6), 0.62),
        fractal(rng, side, (12, 12), 0.8),
    ]


def _sheeting(rng: Generator, side: int) -> list[Floats]:
    plates, cracks = marks.crazing(rng, side)
    colonies = marks.colonies(rng, side)
    columns, rows = np.indices((side, side), np.float32)[::-1]
    columns += fractal(rng, side, (16, 16), 0.55) * (0.004 * side)
    rows += fractal(rng, side, (16, 16), 0.55) * (0.004 * side)
    plates, cracks, colonies = (
        cv2.remap(field, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        for field in (plates, cracks, colonies)
    )
    flakes = 0.7 * plates + 0.7 * fractal(rng, side, (6, 6), 0.62)
    lift = max(1, round(0.004 * side))
    relief = np.tanh((np.roll(flakes, lift, 0) - np.roll(flakes, -lift, 0)) * 2.5)
    return [flakes, relief, cracks, colonies]


def _abrasion(rng: Generator, side: int) -> list[Floats]:
    return [
        fractal(rng, side, (64, 64), 1.1) * 1.5,
        fractal(rng, side, (16, 2), 0.8),
        marks.scratches(rng, side),
    ]


SHEETS = (
    Sheet({"cloud": _NOISE, "blotch": _NOISE, "mottle": _NOISE}, _noise),
    Sheet({"flakes": _NOISE, "relief": _SIGNED, "cracks": _SHARE, "colonies": _SHARE}, _sheeting),
    Sheet({"grain": (-6.0, 6.0), "streaks": _NOISE, "scratches": _SHARE}, _abrasion),
)
