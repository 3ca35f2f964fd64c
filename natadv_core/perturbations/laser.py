"""A laser beam, as in AdvLaser (Duan et al. 2021): a line of light, added to the photo."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.resize import shrink
from natadv_core.perturbations.bounded import Bounded, Paint

LOW, HIGH = np.array([380, 0, 0, 10]), np.array([750, 180, 400, 1600])
"""Wavelength in nm, angle in degrees, intercept, and the square of the core's half width."""

_CANVAS = 400  # the last two parameters are in its pixels
_GLOW = 20  # the beam ends where its weight falls to one part in this
# The colour is linear between these wavelengths, but for the dimming of the violet end.
_WAVELENGTHS = np.array([380.0, 440, 490, 510, 580, 645, 750])
_SPECTRUM = np.array([(1, 0, 0, 0, 1, 1, 0.3), (0, 0, 1, 1, 1, 0, 0), (1, 1, 1, 0, 0, 0, 0)])


@dataclass(frozen=True)
class Laser(Bounded):
    """A point is the beam's wavelength, angle, intercept and width."""

    name = "laser"
    size = 4
    measure = "intensity"

    def prepare(self, sign: SignImage) -> Paint:
        side = int(np.clip(max(sign.size), 64, _CANVAS))
        places = (np.arange(side, dtype=np.float32) + 0.5) * (_CANVAS / side)

        def paint(intensity: float, point: Floats) -> Pixels:
            wavelength, angle, intercept, width = (LOW + point * (HIGH - LOW)).tolist()
            down, across = math.cos(math.radians(angle)), math.sin(math.radians(angle))
            squares = np.square((places[:, None] - intercept) * down - places * across)
            _, weight = cv2.threshold(squares, _GLOW * width, width, cv2.THRESH_BINARY_INV)
            weight /= squares.clip(width, np.inf)
            beam = shrink(weight, sign.size[::-1])
            light = [
                cv2.convertScaleAbs(beam, alpha=255 * intensity * c) for c in colour(wavelength)
            ]
            return cv2.add(sign.face, cv2.merge(light))

        return paint

    def describe(self, point: Floats) -> Record:
        values = (LOW + point * (HIGH - LOW)).round(1).tolist()
        return dict(zip(("wavelength", "angle", "intercept", "width"), values, strict=True))


def colour(wavelength: float) -> list[float]:
    """Red, green and blue, from 0 to 1."""
    dimming = np.interp(wavelength, (380, 440), (0.3, 1))
    return [float(dimming * np.interp(wavelength, _WAVELENGTHS, row)) ** 0.8 for row in _SPECTRUM]
