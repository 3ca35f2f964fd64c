"""The mask of a sign in a frame: its polygon, what the segmenter finds in its box, or a shape."""

from collections.abc import Callable
from contextlib import suppress

import cv2
import numpy as np

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.data.annotation import Box, Window, overlaps
from natadv_core.errors import NoSignError
from natadv_core.masks.sign import rasterize


def _regular(corners: int, turn: float) -> Floats:
    """A regular polygon, stretched to fill the unit square."""
    points = np.exp(2j * np.pi * (np.arange(corners) + turn) / corners).view(float).reshape(-1, 2)
    return np.asarray((points - points.min(axis=0)) / np.ptp(points, axis=0))


_SHAPES = (_regular(32, 0), _regular(8, 0.5), _regular(4, 0), _regular(4, 0.5))
_TRIANGLES = (_regular(3, -0.75), _regular(3, 0.75))
_LEAST_OVERLAP, _SIDE = 0.65, 64


def polygon_mask(polygons: list[list[float]], shape: tuple[int, ...]) -> Mask:
    canvas = np.zeros(shape[:2], np.uint8)
    for polygon in polygons:
        points = np.reshape(polygon[: len(polygon) // 2 * 2], (-1, 2))
        cv2.fillPoly(canvas, [((points - 0.5) * 16).round().astype(np.int32)], (1,), shift=4)
    return canvas > 0


def mask_in_box(pixels: Pixels, box: Box, window: Window, find: Callable[[Pixels], Mask]) -> Mask:
    """What `find` gives for the window counts only if it about fills the box."""
    crop, mask = pixels[window], np.zeros(pixels.shape[:2], bool)
    own = np.array(box) - (window[1].start, window[0].start) * 2
    with suppress(NoSignError):
        found = find(crop)
        left, top, width, height = cv2.boundingRect(found.view(np.uint8))
        if overlaps(own, np.array([[left, top, left + width, top + height]]))[0] >= _LEAST_OVERLAP:
            reach = np.array([-1, -1, 1, 1]) + own
            mask[window] = found & rasterize(
                reach[:2] + _SHAPES[3] * (reach[2:] - reach[:2]), found.shape
            )
            return mask
    outline = own[:2] + _likeliest_shape(crop, own) * (own[2:] - own[:2])
    mask[window] = rasterize(outline, crop.shape[:2])
    return mask


def _likeliest_shape(crop: Pixels, box: Floats) -> Floats:
    """The one along whose outline the image has the strongest edges."""
    scale = _SIDE / np.array(crop.shape[1::-1])
    small = cv2.GaussianBlur(cv2.resize(crop, (_SIDE, _SIDE)).astype(np.float32), (0, 0), 1.2)
    slopes = [cv2.Sobel(small, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0)]

    def edge_strength(shape: Floats) -> float:
        corners = (box[:2] + shape * (box[2:] - box[:2])) * scale - 0.5
        sides = np.roll(corners, -1, axis=0) - corners
        points = corners + np.linspace(0.1, 0.9, 9)[:, None, None] * sides
        x, y = points.round().astype(int).clip(0, _SIDE - 1).transpose(2, 0, 1)
        across = slopes[0][y, x] * sides[:, 1, None] - slopes[1][y, x] * sides[:, 0, None]
        return float(np.linalg.norm(across, axis=2).sum() / np.linalg.norm(sides, axis=1).sum())

    return max((*_SHAPES, *_TRIANGLES), key=edge_strength)
