"""Structural similarity (Wang et al. 2004), with the Gaussian window of the original."""

import itertools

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

    def local_mean(values: Floats) -> Floats:
        return cv2.GaussianBlur(values, (2 * radius + 1,) * 2, _SIGMA)

    a, b = before.astype(np.float32), after.astype(np.float32)
    mean_a, mean_b = local_mean(a), local_mean(b)
    product, squares = mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
    covariance, variances = local_mean(a * b) - product, local_mean(a * a + b * b) - squares
    result: Floats = (2 * product + _C1) * (2 * covariance + _C2)
    result /= (squares + _C1) * (variances + _C2)
    return result
