"""Rain: fine slanting streaks, over an image that is darker, greyer and a little blurred."""

from functools import cache

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.resize import blurred
from natadv_core.perturbations.views import streak
from natadv_core.perturbations.weather.base import SIDE, Weather, layer_over

_DROPS = (0.002, 0.004, 0.007, 0.01, 0.014)  # per pixel, by severity
_VEILS = (0.08, 0.15, 0.22, 0.3, 0.38)  # the share of the image that distant rain hides
_DISTANCES = ((0.4, 8, 0.5), (0.7, 15, 0.15))  # a streak's width, half length, share of drops


class Rain(Weather):
    """Drops pass the sky's light on, so streaks are as bright as the image's brightest parts."""

    name = "rain"

    def apply(self, pixels: Pixels, level: int, point: Floats, unit: float) -> Pixels:
        wet = blurred(pixels, 0.3 * (level + 1) * unit)
        sky, veil = float(pixels.max()), _VEILS[level]
        grey = 0.85 * float(np.mean(cv2.mean(pixels)[:3]))
        dull = cv2.convertScaleAbs(wet, alpha=1 - veil, beta=veil * grey)
        cover = layer_over(pixels, _streaks, level, point, unit) * np.float32(1 / 255)
        return cv2.blendLinear(np.full_like(dull, sky), dull, cover, 1 - cover)


@cache
def _streaks(pattern: int, level: int) -> Pixels:
    """How much of each pixel falling drops cover, to 255. Near drops are fewer and longer."""
    rng, cover = np.random.default_rng(pattern), np.zeros((2 * SIDE, 2 * SIDE), np.float32)
    fall = np.exp(1j * np.radians(rng.uniform(70, 110)))
    for width, length, share in _DISTANCES:
        drops = (rng.random(cover.shape) < share * _DROPS[level]) * rng.uniform(0.3, 1, cover.shape)
        times = np.arange(-length - 2 * level, length + 2 * level + 1)
        kernel = streak(fall, times, np.hanning(len(times)))
        lines = cv2.filter2D(drops.astype(np.float32), -1, kernel * len(times) * width)
        cover += cv2.GaussianBlur(lines, (0, 0), width)
    return cv2.convertScaleAbs(cover.clip(0, 0.7), alpha=255)
