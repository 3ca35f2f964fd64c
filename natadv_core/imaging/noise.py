"""Fractal noise that shows the same pattern at any resolution."""

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats


def fractal(rng: Generator, side: int, cells: tuple[int, int], roughness: float) -> Floats:
    """A square field with mean 0 and a spread near 1.

    The coarsest octave has `cells` (across, down); each next one is twice as fine, and
    `roughness` times as strong. Octaves finer than a pixel are left out, so a small field is a
    blurred copy of a large one from an equal generator.
    """
    (own,) = rng.spawn(1)
    across, down = cells
    amplitude = 4.2 / sum(roughness ** (2 * octave) for octave in range(4)) ** 0.5
    field: Floats = np.zeros((down, across), np.float32)
    while across <= side:
        field = cv2.resize(field, (across, down), interpolation=cv2.INTER_CUBIC)
        field += (own.random((down, across), np.float32) - 0.5) * amplitude
        across, down, amplitude = 2 * across, 2 * down, amplitude * roughness
    return cv2.resize(field, (side, side), interpolation=cv2.INTER_CUBIC)
