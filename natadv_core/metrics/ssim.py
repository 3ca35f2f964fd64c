"""Structural similarity (Wang et al. 2004), with the Gaussian window of the original."""

import itertools
from collections.abc import Callable

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels

_SIGMA, _RADIUS = 1.5, 5
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_TILE_ROWS, _TILE_COLUMNS = 128, 256  # a tile's maps stay in the processor's cache


def ssim(before: Pixels, after: Pixels) -> float:
    """The mean over the colour channels, and over every position where the window fits."""
    height, width = before.shape[:2]
    radius = min(_RADIUS, (min(height, width) - 1) // 2)
    rows, columns, lost = height - 2 * radius, width - 2 * radius, 0.0
    for y, x in itertools.product(range(0, rows, _TILE_ROWS), range(0, columns, _TILE_COLUMNS)):
        tile = np.s_[y : y + _TILE_ROWS + 2 * radius, x : x + _TILE_COLUMNS + 2 * radius]
        if not np.array_equal(before[tile], after[tile]):
            values = similarity_map(before[tile], after[tile], radius)
            inner = values[radius : -radius or None, radius : -radius or None]
            lost += inner.size - sum(cv2.sumElems(inner))
    return float(1 - lost / (3 * rows * columns))


def similarity_map(before: Pixels, after: Pixels, radius: int) -> Floats:
    """SSIM at each pixel and channel, with the window cut off at `radius`."""

    # With the images' sum and difference, both terms take the form (x - y) / (x + y).
    def moments(combine: Callable[..., Floats]) -> tuple[Floats, Floats]:
        """The square of the local mean, and the local variance."""
        values = combine(before, after, dtype=cv2.CV_32F)
        mean = cv2.GaussianBlur(values, window, _SIGMA)
        variance: Floats = cv2.GaussianBlur(np.square(values, out=values), window, _SIGMA)
        variance -= np.square(mean, out=mean)
        return mean, variance

    window = (2 * radius + 1,) * 2
    (level, spread), (level_gap, spread_gap) = moments(cv2.add), moments(cv2.subtract)
    level += 2 * _C1
    spread += 2 * _C2
    result: Floats = level - level_gap
    level += level_gap
    result *= np.subtract(spread, spread_gap, out=level_gap)
    spread += spread_gap
    level *= spread
    result /= level
    return result
