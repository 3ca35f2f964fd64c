"""Viewing conditions: the same sign from another distance and angle, in another light."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.resize import shrink

_NEAREST, _FARTHEST = 224, 24  # the crop's side in pixels
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)


@dataclass(frozen=True)
class View:
    """One camera's look at a sign. Call it with an image to get what that camera would record."""

    nearness: float
    """From 0, where the crop is 24 px, to 1, where it has its own size or 224 px."""
    corners: Floats
    """Where the crop's corners move to, in shares of its sides."""
    smear: complex
    """The camera's motion, in shares of the longer side."""
    gains: Floats
    quality: int

    @classmethod
    def draw(cls, rng: Generator, count: int) -> list[View]:
        """Distance matters most, so each view is from its own part of that range."""
        return [
            cls(
                nearness=(place + rng.random()) / count,
                corners=_CORNERS + rng.uniform(-0.05, 0.05, (4, 2)),
                smear=rng.uniform(0, 0.045) * np.exp(1j * rng.uniform(0, np.pi)),
                gains=rng.uniform(0.6, 1.4) * rng.uniform(0.94, 1.06, 3),
                quality=int(rng.integers(40, 96)),
            )
            for place in rng.permutation(count).tolist()
        ]

    def __call__(self, pixels: Pixels) -> Pixels:
        longest = max(pixels.shape[:2])
        pixels = _fitted(pixels, _FARTHEST * (longest / _FARTHEST) ** self.nearness)
        size = pixels.shape[1::-1]
        start, end = (np.array([_CORNERS, self.corners]) * size - 0.5).astype(np.float32)
        warp = cv2.getPerspectiveTransform(start, end)
        pixels = cv2.warpPerspective(pixels, warp, size, borderMode=cv2.BORDER_REPLICATE)
        pixels = cv2.filter2D(
            pixels, -1, streak(self.smear * max(size), np.linspace(-0.5, 0.5, 12))
        )
        lit = cv2.transform(pixels, np.diag(self.gains)[::-1])  # as BGR, for the encoder
        _, jpeg = cv2.imencode(".jpg", lit, [cv2.IMWRITE_JPEG_QUALITY, self.quality])
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))


def seen_from(views: Sequence[View], pixels: Pixels) -> Iterator[Pixels]:
    nearest = _fitted(pixels, _NEAREST) if views else pixels
    return (view(nearest) for view in views)


def streak(step: complex, times: Floats, weights: Floats | None = None) -> Floats:
    """The kernel of a motion that is at `step` x time, in pixels, at each of the times."""
    places = step * times
    reach = int(np.ceil(max(abs(places.real).max(), abs(places.imag).max())))
    cells = np.arange(-reach, reach + 1)[:, None]
    down, across = ((1 - abs(cells - axis)).clip(0) for axis in (places.imag, places.real))
    kernel = (down if weights is None else down * weights) @ across.T
    return np.asarray(kernel / kernel.sum(), np.float32)


def _fitted(pixels: Pixels, longest: float) -> Pixels:
    scale = min(1, longest / max(pixels.shape[:2]))
    return shrink(pixels, [max(1, round(side * scale)) for side in pixels.shape[1::-1]])
