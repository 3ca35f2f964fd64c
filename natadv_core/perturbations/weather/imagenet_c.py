"""The weather of ImageNet-C (Hendrycks and Dietterich), at its five severities."""

import math
from functools import cache

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.resize import blurred
from natadv_core.perturbations.views import streak
from natadv_core.perturbations.weather.base import SIDE, Weather, layer_over

_BRIGHTNESS = (0.1, 0.2, 0.3, 0.4, 0.5)
_SIGMAS = (1, 2, 3, 4, 6)
_FOG = ((1.5, 2), (2, 2), (2.5, 1.7), (2.5, 1.5), (3, 1.4))  # density, and how fast detail decays
_SNOW = (  # the flakes' mean, size and threshold; their streaks' radius and sigma; the share kept
    (0.1, 3, 0.5, 10, 4, 0.8),
    (0.2, 2, 0.5, 12, 4, 0.7),
    (0.55, 4, 0.9, 12, 8, 0.7),
    (0.55, 4.5, 0.85, 12, 8, 0.65),
    (0.55, 2.5, 0.85, 12, 12, 0.55),
)


class Brightness(Weather):
    """Add to the value in HSV, which keeps hue and saturation."""

    name, size = "brightness", 0

    def apply(self, pixels: Pixels, level: int, point: Floats, unit: float) -> Pixels:
        values, channels = np.arange(256, dtype=np.float32), cv2.split(pixels)
        gains = np.minimum(values + 255 * _BRIGHTNESS[level], 255) / values.clip(1)
        value = cv2.max(cv2.max(channels[0], channels[1]), channels[2])
        gain, black = cv2.LUT(value, gains), (value == 0).view(np.uint8)  # black turns grey
        return cv2.merge([cv2.multiply(own | black, gain, dtype=cv2.CV_8U) for own in channels])


class Blur(Weather):
    """A Gaussian blur."""

    name, size = "blur", 0

    def apply(self, pixels: Pixels, level: int, point: Floats, unit: float) -> Pixels:
        return blurred(pixels, _SIGMAS[level] * unit)


class Fog(Weather):
    """Clouds, as bright as the image's brightest pixel."""

    name = "fog"

    def apply(self, pixels: Pixels, level: int, point: Floats, unit: float) -> Pixels:
        density, brightest = _FOG[level][0], int(pixels.max()) / 255
        cloud = layer_over(pixels, _clouds, level, point)
        kept = brightest / (brightest + density)
        return cv2.addWeighted(pixels, kept, cv2.merge([cloud] * 3), kept * density, 0)


class Snow(Weather):
    """Streaks of falling flakes, over a whitened image."""

    name = "snow"

    def apply(self, pixels: Pixels, level: int, point: Floats, unit: float) -> Pixels:
        glare = cv2.convertScaleAbs(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), alpha=1.5, beta=127.5)
        kept, white = _SNOW[level][-1], cv2.max(pixels, cv2.merge([glare] * 3))
        whitened = cv2.addWeighted(pixels, kept, white, 1 - kept, 0)
        flakes = layer_over(pixels, _flakes, level, point, unit)
        return cv2.add(whitened, cv2.merge([cv2.add(flakes, cv2.flip(flakes, -1))] * 3))


@cache
def _clouds(pattern: int, level: int) -> Pixels:
    """Wrapping noise with the spectrum of diamond-square: each octave is decay squared weaker."""
    noise = np.fft.rfft2(np.random.default_rng(pattern).standard_normal((SIDE, SIDE)))
    frequency = SIDE * np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE))
    field = np.fft.irfft2(noise * frequency.clip(1) ** (-1 - 2 * math.log2(_FOG[level][1])))
    return np.tile(((field - field.min()) * (255 / np.ptp(field))).astype(np.uint8), (2, 2))


@cache
def _flakes(pattern: int, level: int) -> Pixels:
    mean, zoom, threshold, radius, sigma, _ = _SNOW[level]
    rng, cells = np.random.default_rng(pattern), round(2 * SIDE / zoom)
    fall = np.exp(1j * np.radians(rng.uniform(-135, -45)))
    field = cv2.resize(rng.normal(mean, 0.3, (cells, cells)).astype(np.float32), (2 * SIDE,) * 2)
    times = np.arange(2 * radius + 1)
    kernel = streak(fall, times, np.exp(times**2 / (-2 * sigma**2)))
    flakes = np.minimum(field * (field >= threshold), 1)
    return cv2.convertScaleAbs(cv2.filter2D(flakes, -1, kernel), alpha=255)
