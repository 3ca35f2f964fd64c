"""Moving an outline from the segmenter, which sees 96 px, onto the sign's edge in the photo.

Nearly every sign is a polygon or an ellipse, so the outline is taken as one of those.
"""

import math

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.masks.edges import SAMPLES, EdgeFinder

_LEAST_SIDE, _LARGEST_PHOTO = 32, 32_000  # OpenCV samples no image with a longer side
_FILLS = {3: 0.86, 4: 0.9, 5: 0.95}
"""An outline has so many sides if it fills this share of the smallest such polygon around it."""
_MOST_UNROUND = 0.04  # the mean distance from the best ellipse, in its radii
_AREAS = (0.65, 1.2)  # a snapped outline's, over the hull's. Beyond these, the fit has failed.
_ARCS, _DOUBTED_ARCS = 8, 2
_CIRCLE = np.exp(2j * np.pi * np.arange(_ARCS * SAMPLES) / (_ARCS * SAMPLES))
_FAINTEST_CORNERS = 0.002  # the eighth harmonic of the outline's radius


def snapped(pixels: Pixels, hull: Floats) -> Floats:
    """Both outlines are convex, as (x, y). One that is small, or of no usual shape, is kept."""
    side = math.sqrt(np.ptp(hull, axis=0).prod())
    if side < _LEAST_SIDE or max(pixels.shape) > _LARGEST_PHOTO:
        return hull
    guess = hull.astype(np.float32)
    found = cv2.convexHull(_fitted(EdgeFinder(pixels, side), guess))[:, 0]
    least, most = np.multiply(_AREAS, cv2.contourArea(guess))
    return found.astype(float) if least < cv2.contourArea(found) < most else hull


def _fitted(edges: EdgeFinder, hull: Floats) -> Floats:
    area = cv2.contourArea(hull)
    for count, fill in _FILLS.items():
        corners = cv2.approxPolyN(hull, min(count, len(hull))).reshape(-1, 2)
        # Where OpenCV finds no such polygon, it returns one that is smaller than the hull.
        if 0.999 * area < cv2.contourArea(corners) < area / fill:
            # Their corners are round, which only the hull shows.
            return _clipped(hull, _polygon(edges, cv2.convexHull(corners)[:, 0] @ (1, 1j))[0])
    ellipse = _Ellipse(points := _evenly(hull))
    on_circle = ellipse.unit(points)
    if not abs(abs(on_circle) - 1).mean() < _MOST_UNROUND:
        return hull
    # The segmenter rounds an octagon off, so the photo's edges decide which of the two it is.
    shapes = [_round(edges, ellipse)]
    ripple = np.mean((abs(on_circle) - 1) * np.exp(8j * np.angle(on_circle)))
    if abs(ripple) > _FAINTEST_CORNERS:
        turn = np.exp(1j * np.angle(ripple) / 8)
        shapes.append(_polygon(edges, ellipse.at(1.054 * turn * _CIRCLE[::SAMPLES])))  # same area
    return max(shapes, key=lambda shape: shape[1])[0]


def _polygon(edges: EdgeFinder, corners: Floats) -> tuple[Floats, float]:
    """Where the edges near each two sides meet, and the evidence for them."""
    middles = np.outer(np.roll(corners, -1) - corners, np.linspace(0.14, 0.86, SAMPLES))
    sides, evidence = edges(corners[:, None] + middles)
    start, heading = sides[:, 0], sides[:, -1] - sides[:, 0]
    other, across = np.roll(start, 1), np.roll(heading, 1).conj()
    along = ((other - start) * across).imag / np.maximum((heading * across).imag, 1e-3)
    return _pairs(start + heading * along.clip(-1, 1)), evidence


def _round(edges: EdgeFinder, ellipse: _Ellipse) -> tuple[Floats, float]:
    """The ellipse through the edges near its arcs, less those that agree least with the rest."""
    arcs, evidence = edges(ellipse.at(_CIRCLE).reshape(_ARCS, -1))
    ellipse = _Ellipse(arcs)
    for _ in range(2):
        misses = abs(abs(ellipse.unit(arcs)) - 1).mean(axis=1)
        ellipse = _Ellipse(arcs[misses.argsort()[:-_DOUBTED_ARCS]])
    return _pairs(ellipse.at(_CIRCLE[::2])), evidence


class _Ellipse:
    """The best fit to some points of x + iy, as a map from the unit circle."""

    def __init__(self, points: Floats) -> None:
        centre, (width, height), degrees = cv2.fitEllipse(_pairs(points.ravel()))
        self._centre, self._radii = complex(*centre), (width / 2, height / 2)
        self._turn = np.exp(1j * math.radians(degrees))

    def at(self, unit: Floats) -> Floats:
        upright = self._radii[0] * unit.real + 1j * self._radii[1] * unit.imag
        return np.asarray(self._centre + self._turn * upright)

    def unit(self, points: Floats) -> Floats:
        upright = (points - self._centre) / self._turn
        return np.asarray(upright.real / self._radii[0] + 1j * upright.imag / self._radii[1])


def _evenly(hull: Floats) -> Floats:
    closed = np.append(hull, hull[:1], axis=0) @ (1, 1j)
    along = np.r_[0, abs(np.diff(closed)).cumsum()]
    return np.asarray(np.interp(np.linspace(0, along[-1], 64, endpoint=False), along, closed))


def _clipped(hull: Floats, corners: Floats) -> Floats:
    """The part of a convex outline within a polygon. OpenCV's fails where sides nearly coincide."""
    points, ends = hull @ (1, 1j), corners @ (1, 1j)
    for start, end in zip(np.roll(ends, 1), ends, strict=True):
        depth = ((points - start) * (end - start).conjugate()).imag
        following, next_depth = np.roll(points, -1), np.roll(depth, -1)
        crosses = (depth > 0) != (next_depth > 0)
        cuts = points + (following - points) * depth / np.where(crosses, depth - next_depth, 1)
        points = np.c_[points, cuts][np.c_[depth > 0, crosses]]
    return _pairs(points) if len(points) > 2 else hull


def _pairs(points: Floats) -> Floats:
    return np.stack([points.real, points.imag], axis=-1).astype(np.float32)
