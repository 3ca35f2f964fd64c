"""The judge of a misreading: would a person rule out what the model said?

It sees the clean sign and the changed one, and no model. docs/judge.md has its reasons and limits.
"""

from collections.abc import Iterable
from functools import reduce

import cv2
import numpy as np

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.resize import extent, resized
from natadv_core.legibility.look_alikes import Likeness

SIDE = 32
"""A sign's box is judged at this size. A digit's stroke is then about two pixels wide."""

# The most that passes, for each known `Likeness`: of the symbol's change over its clarity, of
# its change alone, and of that in its worst spot. docs/judge.md says how they were chosen.
_MOST_UNCLARITY = np.array([0.6, 0.11, 0.058, 0.028])
_MOST_CHANGE = np.array([1.5, 0.68, 0.68, 0.42])
_MOST_IN_ONE_SPOT = np.array([np.inf, np.inf, np.inf, 0.8])
_LEAST_CONTRAST = np.array([0, 4, 4, 4])  # of the symbol, as a standard deviation in levels
_MOST_HIDDEN, _LEAST_RIM_EDGES = 0.4, 0.25

_TO_OPPONENTS = np.array([[0.3, 0.59, 0.11], [0.28, -0.28, 0], [0.16, 0.16, -0.32]], np.float32)
"""From RGB to lightness, red against green and yellow against blue. Colour counts for less."""
_BLANK = 0.08  # a symbol's least variance, as a share of the whole sign's
_THICKEST_FILM = 0.7  # paint under anything more opaque is hidden


class Judge:
    """Call it with changed copies of one sign. Whatever depends on the clean one is kept."""

    def __init__(self, sign: SignImage) -> None:
        mask = sign.mask if sign.focus is None else sign.focus
        self._box = extent(mask.view(np.uint8))
        radius = _radius(mask[self._box])
        # A symbol fills more of a board than of a triangle.
        fill = float(mask[self._box].mean())
        reach = 0.6 + 0.35 * (fill - np.pi / 4)
        clean = self._planes([sign.pixels])
        self._symbol = _Symbol(clean, radius - reach, radius < 0.9)
        self._rim = _Rim(clean, (radius > reach + 0.05) & (radius < 0.93), radius < 0.93)
        # Numbers are not written on triangles or on a red face.
        red, *others = np.sort(middle := clean[0][:, radius < reach])[:, middle.shape[1] // 2]
        self._if_unknown = Likeness.SAME_FRAME if red > 1.5 * max(others) else Likeness.ONE_STROKE
        if fill < 0.62:
            self._if_unknown = Likeness.SMALL_PICTURES

    def __call__(self, images: Iterable[Pixels]) -> Floats:
        """The doubt, (images, `Likeness`). Up to 1, a person rules out a sign that is so alike."""
        planes = self._planes(images)
        gain, contrast, change, worst = self._symbol(planes)
        clarity = self._symbol.sharpness * contrast**0.25
        shares = (
            (change + 0.05) / clarity / _MOST_UNCLARITY,
            change / _MOST_CHANGE,
            worst / _MOST_IN_ONE_SPOT,
            _LEAST_CONTRAST / contrast,
            self._rim(planes, gain),
        )
        doubts = reduce(np.maximum, shares)
        return np.hstack([doubts, doubts[:, [self._if_unknown]]])

    def _planes(self, images: Iterable[Pixels]) -> Floats:
        """(images, RGB, pixels)."""
        small = [cv2.split(resized(image[self._box], (SIDE, SIDE))) for image in images]
        return np.array(small).reshape(-1, 3, SIDE**2).astype(np.float32)


class _Symbol:
    """Its strokes, apart from what a person looks past: light, fading and even films."""

    def __init__(self, clean: Floats, beyond: Floats, face: Mask) -> None:
        """`beyond` is how far each pixel lies outside the usual place of a symbol, in radii."""
        self._weights = weights = (0.5 - beyond / 0.2).clip(0, 1)
        self._shares = weights / weights.sum()
        self._writable = (2 - beyond / 0.08).clip(0, 1)  # an added 1 stands close to the rim
        self._nearby = _blurred(weights + 1e-4, _WIDE)
        colours = _TO_OPPONENTS @ clean
        self._clean = self._detail(colours)
        self._steadying = _BLANK * float(colours[0][:, face].var(axis=1).sum()) + 1e-3
        self._variance = float(np.square(self._clean[0]).sum(axis=0) @ self._shares)
        # A moving camera smears a sign sideways, so sharpness is that of its upright edges.
        fine, soft = (
            np.square(np.gradient(own.reshape(SIDE, SIDE), axis=1)).ravel() @ self._shares
            for own in (colours[0, 0], _blurred(colours[0, 0], _SOFT))
        )
        floor = 0.02 * self._steadying  # a blank face has no blur to show
        self.sharpness = min(8, float(fine + 4.5 * floor) / float(soft + floor))

    def __call__(self, planes: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Columns: the share of the contrast that is kept, and that contrast in levels; then the
        mean and the greatest change, in units of it.
        """
        detail, variance = self._detail(_TO_OPPONENTS @ planes), self._variance + self._steadying
        covariance = (detail * self._clean).sum(axis=1) @ self._shares
        gain = ((covariance + self._steadying) / variance).clip(0.03)[:, None]
        change, contrast = detail - gain[..., None] * self._clean, gain * variance**0.5
        mean = np.sqrt(np.square(change).sum(axis=1) @ (self._weights * self._shares))[:, None]
        spots = np.square(_blurred(change * self._writable, _STROKE)).sum(axis=1)
        worst = np.sqrt(spots.max(axis=1, keepdims=True))
        return gain, contrast, mean / contrast, worst / contrast

    def _detail(self, planes: Floats) -> Floats:
        return np.asarray(planes - _blurred(planes * (self._weights + 1e-4), _WIDE) / self._nearby)


class _Rim:
    """The part of the sign around its symbol, which shows its shape and kind."""

    def __init__(self, clean: Floats, ring: Mask, face: Mask) -> None:
        self._ring, inner = np.flatnonzero(ring), face & ~ring
        self._inner = (inner / inner.sum()).astype(np.float32)
        middle = clean[0] @ self._inner
        self._paint = clean[0].take(self._ring, axis=1) - middle[:, None]
        levels = np.sort(clean[0][:, face], axis=None)
        black, white = levels[len(levels) // 50], levels[-1 - len(levels) // 50]
        self._white = white - middle.mean()
        # An image times this filter is its slopes times the clean ones, summed over the ring.
        edges = np.zeros_like(clean[0])
        for step in (1, SIDE):
            slopes = (clean[0, :, step:] - clean[0, :, :-step]) * (ring[step:] & ring[:-step])
            edges[:, step:] += slopes
            edges[:, :-step] -= slopes
        self._edges = edges.ravel()
        self._steadying = 0.002 * float(white - black) ** 2 * len(self._ring) + 1e-3
        self._all = float(clean.ravel() @ self._edges) + self._steadying

    def __call__(self, planes: Floats, gain: Floats) -> Floats:
        """A column that is over 1 where too much is hidden, or its edges are gone."""
        kept = planes.reshape(len(planes), -1) @ self._edges[:, None] / np.minimum(gain, 1)
        lost = 1 - (kept + self._steadying) / self._all
        # Under the symbol's own light, a film could take the paint so far toward black or white.
        middle, gain = (planes @ self._inner)[..., None], gain[..., None]
        white = middle.mean(axis=1, keepdims=True) + gain * self._white
        film = planes.take(self._ring, axis=2) - (1 - _THICKEST_FILM) * (
            middle + gain * self._paint
        )
        hidden = abs(film - _THICKEST_FILM / 2 * white) > (_THICKEST_FILM / 2 + 0.03) * white
        share = hidden.any(axis=1).sum(axis=1, keepdims=True) / max(1, len(self._ring))
        return np.asarray(np.maximum(share / _MOST_HIDDEN, lost / (1 - _LEAST_RIM_EDGES)))


def _radius(mask: Mask) -> Floats:
    """For each pixel of the box: 0 at the sign's middle, 1 at its outline and beyond."""
    cover = resized(mask * np.uint8(255), (3 * SIDE, 3 * SIDE))
    inside = np.pad(cover > cover.max() // 2, 1).view(np.uint8)
    depth = resized(cv2.distanceTransform(inside, cv2.DIST_L2, 5)[1:-1, 1:-1], (SIDE, SIDE))
    return np.asarray(1 - depth.ravel() / depth.max(), np.float32)


def _gaussian(sigma: float) -> Floats:
    steps = np.arange(SIDE, dtype=np.float32)
    kernel = np.exp(-np.square(steps[:, None] - steps).clip(max=50 * sigma**2) / (2 * sigma**2))
    return np.asarray(kernel / kernel.sum(axis=1, keepdims=True))


def _blurred(planes: Floats, kernel: Floats) -> Floats:
    """As two matrix products, which take a whole batch at once."""
    across = (planes.reshape(-1, SIDE) @ kernel.T).reshape(-1, SIDE, SIDE)
    return np.asarray((kernel @ across).reshape(planes.shape))


_STROKE, _SOFT, _WIDE = _gaussian(0.7), _gaussian(1.2), _gaussian(4)
