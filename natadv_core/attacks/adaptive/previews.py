"""Thumbnails of candidates: what a search may know about them without spending a query."""

from dataclasses import dataclass

import cv2
import numpy as np

from natadv_core.arrays import Floats
from natadv_core.attacks.renderer import Renderer
from natadv_core.legibility.look_alikes import Likeness
from natadv_core.metrics.ssim import similarity_map

_FEATURE_SIDE = 16


@dataclass(frozen=True)
class Previews:
    """What thumbnails tell of some candidates, a row each."""

    rows: Floats
    features: Floats
    """(count, n): the change in colour, weighted toward the middle of the sign."""
    legibility: Floats
    damage: Floats
    """1 - SSIM."""
    doubts: Floats
    """The judge's, (count, `Likeness`). They are 0 in a search that is not judged."""


class Previewer:
    """Call it with rows of parameters to get their previews."""

    def __init__(self, renderer: Renderer, *, judged: bool) -> None:
        self._judged = judged
        self._renderer, sign = renderer.thumbnail, renderer.thumbnail.sign
        self._clean = _reduce(sign.pixels[None])
        weights = np.repeat(sign.centrality(_FEATURE_SIDE, spread=0.3).ravel(), 3)
        self._weights: Floats = np.sqrt(weights / weights.sum()) / sign.light.white.max()

    @property
    def blank(self) -> Floats:
        """The features of the clean sign."""
        return np.zeros_like(self._weights)

    def __call__(self, rows: Floats) -> Previews:
        images = np.array(list(self._renderer.render(rows)))
        clean = np.broadcast_to(self._renderer.sign.pixels, images.shape)
        tall = (-1, *images.shape[2:])
        similarity = similarity_map(clean.reshape(tall), images.reshape(tall), radius=2)
        return Previews(
            rows,
            (_reduce(images) - self._clean) * self._weights,
            np.array([self._renderer.legibility(image) for image in images]),
            1 - similarity.reshape(len(rows), -1).mean(axis=1),
            self._renderer.judge(images) if self._judged else np.zeros((len(rows), len(Likeness))),
        )


def _reduce(images: Floats) -> Floats:
    """(count, height, width, 3) to (count, n). Stacked, the images take one call."""
    tall = images.reshape(-1, *images.shape[2:]).astype(np.float32)
    small = cv2.resize(tall, (_FEATURE_SIDE, _FEATURE_SIDE * len(images)))
    return small.reshape(len(images), -1)
