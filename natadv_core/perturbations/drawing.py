"""Shapes and colours for what is drawn by code."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.resize import shrink

type Colour = tuple[int, int, int]


class Stencil:
    """Shapes in a unit square, with smooth edges. A point is x + iy, with y pointing down."""

    def __init__(self, side: int) -> None:
        self._side, self._fine = side, max(512, 2 * side)
        self._canvas = np.zeros((self._fine, self._fine), np.uint8)

    def fill(self, outline: ArrayLike, opacity: float = 1) -> Stencil:
        cv2.fillPoly(self._canvas, [self._fixed(outline)], (255 * opacity,), shift=4)
        return self

    def stroke(self, path: ArrayLike, widths: ArrayLike, opacity: float = 1) -> Stencil:
        """A line with round ends. It has one width, or one at each point."""
        points = self._fixed(path).tolist()
        pixels = (np.broadcast_to(widths, len(points)) * self._fine).round().clip(1).astype(int)
        for start, end, width in zip(points, points[1:], pixels.tolist(), strict=False):
            cv2.line(self._canvas, start, end, (255 * opacity,), width, shift=4)
        return self

    def _fixed(self, points: ArrayLike) -> Pixels:
        pairs = np.array(points, complex).view(float).reshape(-1, 2)
        return np.asarray((pairs * self._fine - 0.5) * 16, np.int32)

    def cover(self) -> Floats:
        """How much of each pixel the shapes cover, from 0 to 1."""
        return shrink(self._canvas, (self._side, self._side)) * np.float32(1 / 255)


def circle(corners: int = 48) -> Floats:
    """Points on the unit circle, as x + iy."""
    return np.asarray(np.exp(2j * np.pi * np.arange(corners) / corners))


def smooth(points: ArrayLike, rounds: int = 3) -> Floats:
    """Cut the corners of a path until it is round."""
    path = np.array(points)
    for _ in range(rounds):
        cuts = np.stack([0.75 * path[:-1] + 0.25 * path[1:], 0.25 * path[:-1] + 0.75 * path[1:]], 1)
        path = np.concatenate([path[:1], cuts.reshape(-1, *path.shape[1:]), path[-1:]])
    return path


def mix(colour: Floats, other: ArrayLike, share: Floats) -> Floats:
    """A picture or one colour, moved toward another by each pixel's share."""
    return np.asarray(colour + (np.array(other, np.float32) - colour) * share.clip(0, 1)[..., None])


def to_rgba(colour: Floats, opacity: Floats) -> Pixels:
    """From a picture or one colour, to 255, and each pixel's opacity, to 1."""
    rgba = np.dstack([np.broadcast_to(colour, (*opacity.shape, 3)), 255 * opacity])
    return np.asarray(rgba.clip(0, 255).round(), np.uint8)
