"""Cutting a leaf out of a photo on a plain background, as in the leaf paper's section 4.3."""

import cv2
import numpy as np

from natadv_core.arrays import Mask, Pixels
from natadv_core.errors import InputError

_WORKING_SIDE = 768
_PAD = 12


def leaf_mask(pixels: Pixels) -> Mask:
    """Grey, blur, Canny, dilate, close, and fill the largest contour.

    The kernels suit one working size, so any photo is brought to it. Eroding at the end takes
    back the dilation, which would otherwise leave a rim of background around the leaf.
    """
    scale = _WORKING_SIDE / max(pixels.shape[:2])
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), size, interpolation=method)
    # A frame of the background's shade closes the outline of a leaf that touches the border.
    shade = float(np.median(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])))
    grey = cv2.copyMakeBorder(grey, _PAD, _PAD, _PAD, _PAD, cv2.BORDER_CONSTANT, value=(shade,))
    edges = cv2.Canny(cv2.GaussianBlur(grey, (5, 5), 0), 20, 60)
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    closed = cv2.morphologyEx(cv2.dilate(edges, kernel), cv2.MORPH_CLOSE, kernel)
    contours, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = np.zeros_like(grey)
    if contours:
        cv2.drawContours(filled, [max(contours, key=cv2.contourArea)], 0, (255,), cv2.FILLED)
    filled = cv2.erode(filled, kernel)[_PAD:-_PAD, _PAD:-_PAD]
    if not 0.01 < np.count_nonzero(filled) / filled.size < 0.97:
        raise InputError("no leaf found; photograph one leaf on a plain, contrasting background")
    mask: Mask = cv2.resize(filled, pixels.shape[1::-1], interpolation=cv2.INTER_AREA) > 127
    return mask
