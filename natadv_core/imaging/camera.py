"""Estimating, from a sign alone, how it is lit and how sharp the camera was.

Both functions take the pixels of the sign's box, and its mask within that box.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.imaging.resize import resized, shrink

SHARPEST = 0.3
_SURVEY_SIDE = 48
_PROBES = (0.7, 1.8)


@dataclass(frozen=True)
class Light:
    """The light on a sign, so that what is painted onto it can be lit alike."""

    white: Floats
    """How white paint appears, in RGB from 0 to 255."""
    black: Floats
    shade: Floats
    """A coarse map over the sign's box: 1 in full light, less in shadow."""


def estimate_light(pixels: Pixels, mask: Mask) -> Light:
    """Any bright paint has one channel close to white's."""
    size = (_SURVEY_SIDE, _SURVEY_SIDE)
    face = shrink(pixels, size).transpose(2, 0, 1).astype(np.float32, order="C")
    inner = cv2.erode(shrink(mask * np.uint8(255), size), np.ones((3, 3), np.uint8))
    inside = inner >= inner.max()
    value, least = face.max(axis=0) * inside, face.min(axis=0)
    level = max(_quantile(value[inside], 0.95), 8)
    pale = face.reshape(3, -1) @ (inside & (least > 0.6 * level)).ravel() + 30 * level
    cast = (pale / pale.max()).clip(0.8)  # beyond that, it is pale paint and not coloured light
    floor = min(_quantile(least[inside], 0.03), 0.35 * level)
    nearby = cv2.dilate(value, np.ones((15, 15), np.uint8))  # wide enough to span a symbol
    shade = cv2.GaussianBlur((nearby / level).clip(0.45, 1), (0, 0), 3)
    return Light(np.asarray(level * cast, np.float32), np.full(3, floor, np.float32), shade)


def estimate_blur(pixels: Pixels, mask: Mask) -> float:
    """A Gaussian sigma in pixels, from how much more blur flattens the steepest edges."""
    step = math.ceil(max(mask.shape) / 768)
    size = [max(1, side // step) for side in mask.shape[::-1]]
    grey = resized(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), size).astype(np.float32)
    inner = cv2.erode(resized(mask * np.uint8(255), size), np.ones((7, 7), np.uint8))
    inside = np.flatnonzero(inner >= inner.max())
    fine, coarse = (_steepest(grey, inside, sigma) for sigma in _PROBES)
    # An edge blurred by s, then by p, has a slope in proportion to 1 / sqrt(s^2 + p^2).
    ratio = np.maximum((fine / coarse) ** 2, 1.1)
    variance = float(np.mean((_PROBES[1] ** 2 - ratio * _PROBES[0] ** 2) / (ratio - 1))) - 0.3
    return max(SHARPEST, float(min(step * math.sqrt(max(variance, 0)), max(mask.shape) / 40)))


def _steepest(grey: Floats, inside: Floats, sigma: float) -> Floats:
    """The slope of the strongest edges after a blur, at these flat indices: across, and down."""
    soft = cv2.GaussianBlur(grey, (0, 0), sigma)
    slopes = [cv2.Sobel(soft, cv2.CV_32F, dx, 1 - dx, ksize=1).take(inside) for dx in (1, 0)]
    return np.array([_quantile(np.abs(slope), 0.997) + 1e-3 for slope in slopes])


def _quantile(values: Floats, share: float) -> float:
    """np.quantile's first call imports numpy.ma, which is a tenth of a whole run on one image."""
    rank = round(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])
