"""Thumbnails of candidates: what a search may know about them without spending a query."""

from dataclasses import dataclass

import cv2
import numpy as np

from natadv_core.arrays import Floats
from natadv_core.attacks.stage import Stage
from natadv_core.measures.ssim import similarity_map

_FEATURE_SIDE = 16


@dataclass(frozen=True)
class Sketches:
    rows: Floats
    features: Floats
    """(count, n): the change in colour, weighted toward the middle of the sign."""
    legibility: Floats
    damage: Floats
    """1 - SSIM."""


class Sketcher:
    def __init__(self, stage: Stage) -> None:
        self._stage, scene = stage.thumbnail, stage.thumbnail.scene
        self._clean = _reduce(scene.pixels[None])
        weights = np.repeat(scene.centrality(_FEATURE_SIDE, spread=0.3).ravel(), 3)
        self._weights: Floats = np.sqrt(weights / weights.sum()) / scene.light.white.max()

    @property
    def blank(self) -> Floats:
        """The features of the clean sign."""
        return np.zeros_like(self._weights)

    def __call__(self, rows: Floats) -> Sketches:
        images = np.array(list(self._stage.render(rows)))
        clean = np.broadcast_to(self._stage.scene.pixels, images.shape)
        tall = (-1, *images.shape[2:])
        similarity = similarity_map(clean.reshape(tall), images.reshape(tall), radius=2)
        return Sketches(
            rows,
            (_reduce(images) - self._clean) * self._weights,
            np.array([self._stage.scene.legibility(image) for image in images]),
            1 - similarity.reshape(len(rows), -1).mean(axis=1),
        )


def _reduce(images: Floats) -> Floats:
    """(count, height, width, 3) to (count, n). Stacked, the images take one call."""
    tall = images.reshape(-1, *images.shape[2:]).astype(np.float32)
    small = cv2.resize(tall, (_FEATURE_SIDE, _FEATURE_SIDE * len(images)))
    return small.reshape(len(images), -1)
