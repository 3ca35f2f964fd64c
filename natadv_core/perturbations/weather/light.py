"""Bad light: a low sun that shines into the lens, and dusk."""

from functools import cache

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.resize import blurred, shrink
from natadv_core.perturbations.weather.base import SIDE, Weather, layer_over, repeated

_GAMMA, _DAYLIGHT = 2.2, 100
_LINEAR = ((np.arange(256) / 255) ** _GAMMA).astype(np.float32)
_FLARES = (0.1, 0.2, 0.36, 0.6, 1.0)  # the light scattered in the lens, by severity
_SUNLIGHT = np.array([[1], [0.87], [0.66]])
_LIGHT_LEFT = (0.45, 0.25, 0.13, 0.07, 0.035)
_GRAIN = (2.5, 3.5, 4.5, 5.5, 6.5)  # the sensor's noise, in levels of 255
_TWILIGHT = np.array([0.8, 0.95, 1.3])


class Glare(Weather):
    """The sun stands at the image's upper edge or side. Its light is scattered over the rest.

    A point is the pattern of its rays, its direction, and its distance from the middle.
    """

    name = "glare"

    def apply(self, pixels: Pixels, level: int, point: Floats, unit: float) -> Pixels:
        pattern, direction, distance = point.tolist()
        sun = -1j * np.exp(1j * np.pi * (direction - 0.5)) * (0.42 + 0.25 * distance)
        side = min(max(pixels.shape[:2]), SIDE)
        places = ((np.arange(side) + 0.5) / side - 0.5).astype(np.float32)
        radius, angle = cv2.cartToPolar(*np.meshgrid(places - sun.real, places - sun.imag))
        radius, angle = radius.astype(np.float32), angle.astype(np.float32) + 40 * pattern
        rays = (np.cos(7 * angle) + np.cos(12 * angle + 9 * pattern) + np.cos(23 * angle)) / 3
        bloom = 1 / (0.02 + (radius / 0.17) ** 2) * (1 + 0.3 * rays * (radius / 0.2).clip(0, 1))
        flare = shrink(
            _FLARES[level] * _exposure(pixels) ** _GAMMA * (bloom + 0.16), pixels.shape[1::-1]
        )
        # Stray light adds to the scene's. It nears white gradually, as a camera's curve has it.
        passing = cv2.exp(cv2.transform(flare, -_SUNLIGHT).reshape(pixels.shape))
        return _encoded(1 - (1 - cv2.LUT(pixels, _LINEAR)) * passing)


class Dusk(Weather):
    """Less light, bluer and with weaker colours, and the noise of a sensor at high gain."""

    name = "dusk"

    def apply(self, pixels: Pixels, level: int, point: Floats, unit: float) -> Pixels:
        late, exposure = (level + 1) / len(_LIGHT_LEFT), _exposure(pixels)
        greying = (1 - 0.35 * late) * np.eye(3) + 0.35 * late / 3
        gains = (_LIGHT_LEFT[level] ** exposure * _TWILIGHT**late) ** (1 / _GAMMA)
        soft = blurred(pixels, (0.3 + 0.5 * late) * unit)
        dim = cv2.transform(soft.astype(np.float32), gains[:, None] * greying)
        # Each pixel has its own grain. Blotches of colour are what a camera's denoising leaves.
        grain = repeated(_noise(0, 0), point, *pixels.shape[:2])
        blotches = layer_over(pixels, _blotches, 0, point, unit)
        noise = cv2.addWeighted(grain, 1 / 32, blotches, 0.5 / 32, -6, dtype=cv2.CV_32F)
        shot = cv2.sqrt(0.5 + dim / 100)  # brighter pixels count more photons, and vary more
        noisy = np.maximum(dim + _GRAIN[level] * exposure * shot * noise, 0)
        return np.asarray(cv2.convertScaleAbs(noisy))


def _exposure(pixels: Pixels) -> float:
    """1 for a photo in daylight. A dark one gets less of either effect, which would erase it."""
    return min(max(sum(cv2.mean(pixels)) / 3 / _DAYLIGHT, 0.2), 1)


def _encoded(linear: Floats) -> Pixels:
    return cv2.convertScaleAbs(cv2.pow(linear, 1 / _GAMMA), alpha=255)


@cache
def _noise(pattern: int, softness: float) -> Pixels:
    """A mean of 128 and a spread of 32. Without softness, it is mostly alike in the channels."""
    field = np.random.default_rng(pattern).standard_normal((2 * SIDE, 2 * SIDE, 3), np.float32)
    field = blurred(field, softness) if softness else 0.5 * field + field[..., 1:2]
    return np.asarray((128 + 32 * field / field.std()).round().clip(0, 255), np.uint8)


def _blotches(pattern: int, level: int) -> Pixels:
    return _noise(pattern + 1, 1.5)
