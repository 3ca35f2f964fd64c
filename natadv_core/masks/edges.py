"""Finding a sign's edge near a guess at each of its sides.

A side moves as a whole, to the outermost edge that runs all along it. Stronger edges often lie
further in, where the paint changes colour.
"""

import cv2
import numpy as np

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.imaging.resize import resized

SAMPLES = 32
"""Points along each side."""
_CHUNKS, _COARSE_SIDE = 8, 160
_STEP = 0.005  # of the sign's side
_OFFSETS, _MOST_OUTWARD, _MOST_TILT = np.arange(-20, 13), 4, 10  # in steps
_FINE_OFFSETS, _FINE_STEP = np.arange(-10, 11), 0.15
_OF_STRONGEST, _OVER_BACKDROP, _NOISE = 0.18, 1.7, 6  # the last is a slope, in levels
_MOST_INWARD_AT_FRAME = 8
_HIDDEN_BORDER = 0.3  # in pixels: a thin border that the photo does not resolve lies further out

_ALONG = np.linspace(-0.5, 0.5, SAMPLES)
_TILTS = np.arange(-_MOST_TILT, _MOST_TILT + 1)
_SHIFTS = np.rint(np.outer(_TILTS, _ALONG.reshape(_CHUNKS, -1).mean(axis=1))).astype(int)
_MARGIN = _MOST_TILT // 2 + 2
_OUTSIDE = np.tril(np.ones((len(_OFFSETS),) * 2), -3)  # it averages all that is further out
_OUTSIDE /= _OUTSIDE.sum(axis=0).clip(1)
_SLOPE = np.array([[-1, -2, 0, 2, 1]], np.float32)


class EdgeFinder:
    """It looks in a small copy of the photo first, and then at the photo's own size."""

    def __init__(self, pixels: Pixels, side: float) -> None:
        """`side` is the sign's, in pixels."""
        self._pixels, self._step = pixels, _STEP * side
        scale = 1 if side < 1.5 * _COARSE_SIDE else _COARSE_SIDE / side
        self._small = resized(pixels, [max(1, round(n * scale)) for n in pixels.shape[1::-1]])

    def __call__(self, sides: Floats) -> tuple[Floats, float]:
        """The sides, each shifted and tilted, and the mean log strength of their best edges.

        `sides` is (count, SAMPLES) of x + iy, clockwise. One without a clear edge stays put.
        """
        outward = -1j * np.gradient(sides, axis=1)
        steps = self._step * outward / abs(outward)
        strengths, moves = self._lines(self._small, sides, steps, _OFFSETS)
        # Where the frame cuts the sign off, the last edge is one of paint, and may lie far in.
        too_far = self._at_frame(sides)[:, None] & (_OFFSETS < -_MOST_INWARD_AT_FRAME)
        chosen, found = _outermost(strengths, ~too_far & (_OFFSETS <= _MOST_OUTWARD))
        each, evidence = np.arange(len(sides)), float(np.log(strengths.max(axis=1)).mean())
        edges = sides + steps * moves[each, chosen]
        if self._small is not self._pixels:
            strengths, moves = self._lines(self._pixels, edges, _FINE_STEP * steps, _FINE_OFFSETS)
            edges += _FINE_STEP * steps * moves[each, strengths.argmax(axis=1)]
        edges = np.where(found[:, None], edges + _HIDDEN_BORDER * steps / self._step, sides)
        beyond = sides + _MOST_OUTWARD * steps
        if (cut_off := self._at_frame(beyond)).any():
            cut_off &= self._inside_the_rim(edges, steps)
        return np.where(cut_off[:, None], beyond, edges), evidence

    def _at_frame(self, sides: Floats) -> Mask:
        points, size = sides[..., None].view(float), np.array(self._pixels.shape[1::-1])
        return np.asarray(((points < 1) | (points > size - 1)).any(axis=2).mean(axis=1) > 0.3)

    def _inside_the_rim(self, edges: Floats, steps: Floats) -> Mask:
        """Which edges have the rim's colour outside them. Most edges have it inside."""
        strips = self._strips(self._small, edges, steps, np.array([-2, 2]))
        colours = np.median(strips.reshape(len(edges), SAMPLES, 2, 3), axis=1)
        inner, outer = np.linalg.norm(colours - np.median(colours[:, 0], axis=0), axis=2).T
        return np.asarray(outer < 0.5 * inner)

    def _strips(self, image: Pixels, sides: Floats, steps: Floats, across: Floats) -> Floats:
        """The colours around the sides: a row for each point, and a column for each offset."""
        places = (sides[..., None] + steps[..., None] * across).reshape(-1, len(across))
        scales = np.divide(image.shape[1::-1], self._pixels.shape[1::-1])
        grid = (places[..., None].view(float) * scales - 0.5).astype(np.float32)
        strips = cv2.remap(image, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(strips, np.float32)

    def _lines(
        self, image: Pixels, sides: Floats, steps: Floats, offsets: Floats
    ) -> tuple[Floats, Floats]:
        """For each side and offset: the edge's strength, and how far each point moves to it."""
        across = np.arange(offsets[0] - _MARGIN, offsets[-1] + _MARGIN + 1)
        levels, size = (
            self._strips(image, sides, steps, across),
            (len(across), len(sides) * _CHUNKS),
        )
        # Averaging along the side first cancels leaves and twigs, which cross it at any angle.
        slopes = cv2.filter2D(cv2.resize(levels, size, interpolation=cv2.INTER_AREA), -1, _SLOPE)
        logs = (
            np.log(np.square(slopes).sum(axis=2) + _NOISE**2).reshape(len(sides), _CHUNKS, -1) / 2
        )
        # A geometric mean, so that an edge along a part of the side counts for little.
        cells = _MARGIN + _SHIFTS[..., None] + np.arange(len(offsets))
        means = logs[:, np.arange(_CHUNKS)[:, None], cells].mean(axis=2)
        # The edges of a rim are parallel, so the strongest one tells the tilt of all.
        best = means[..., offsets <= _MOST_OUTWARD + 2].max(axis=2).argmax(axis=1)
        moves = offsets[:, None] + _TILTS[best, None, None] * _ALONG
        return np.exp(means[np.arange(len(sides)), best]), moves


def _outermost(strengths: Floats, allowed: Mask) -> tuple[Floats, Mask]:
    """For each side, the index of the last peak that stands out, and whether there is one."""
    backdrop = np.exp(np.log(strengths) @ _OUTSIDE)
    peaks = np.zeros(strengths.shape, bool)
    peaks[:, 1:-1] = strengths[:, 1:-1] >= np.maximum(strengths[:, :-2], strengths[:, 2:])
    peaks &= allowed
    peaks &= strengths > _OF_STRONGEST * (strengths * peaks).max(axis=1, keepdims=True)
    peaks &= strengths > _OVER_BACKDROP * backdrop
    return len(_OFFSETS) - 1 - peaks[:, ::-1].argmax(axis=1), np.asarray(peaks.any(axis=1))
