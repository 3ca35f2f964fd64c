"""CIELAB in floating point. In 8 bits, the trip there and back alone changes most colours."""

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels


def to_lab(pixels: Pixels) -> Floats:
    """Lightness runs from 0 to 100."""
    return cv2.cvtColor(pixels * np.float32(1 / 255), cv2.COLOR_RGB2Lab)


def from_lab(lab: Floats) -> Pixels:
    return cv2.convertScaleAbs(cv2.cvtColor(lab, cv2.COLOR_Lab2RGB), alpha=255)
