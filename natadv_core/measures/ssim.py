"""Structural similarity (Wang et al. 2004), with the Gaussian window of the original."""

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels

_SIGMA, _RADIUS = 1.5, 5
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_STRIP_ROWS = 128


def ssim(before: Pixels, after: Pixels) -> float:
    """The mean over the colour channels, and over every position where the window fits."""
    height, width = before.shape[:2]
    radius = min(_RADIUS, (min(height, width) - 1) // 2)
    total = 0.0
    for top in range(0, height - 2 * radius, _STRIP_ROWS):
        rows = slice(top, top + _STRIP_ROWS + 2 * radius)
        values = similarity_map(before[rows], after[rows], radius)
        total += sum(cv2.sumElems(values[radius : len(values) - radius, radius : width - radius]))
    return float(total / (3 * (height - 2 * radius) * (width - 2 * radius)))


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
