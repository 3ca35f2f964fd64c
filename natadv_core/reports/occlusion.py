"""Occlusion maps (Zeiler and Fergus, 2014), which need only a classifier's scores."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.goal import Goal
from natadv_core.imaging.resize import shrink
from natadv_core.models.scorer import Scorer

_CELLS, _WINDOW = 16, 3
_WORKING_SIDE = 256


@dataclass(frozen=True)
class Maps:
    """Where in one image a model finds its evidence."""

    heat: dict[str, Floats]
    """By method: the evidence for the class, from 0, at any resolution."""
    crop: Callable[[Pixels], Pixels] = np.asarray
    """From an image to the part of it that the maps span."""


def occlusion(classifier: Scorer, pixels: Pixels, target: int) -> Maps:
    """Each cell's mean loss of the class's lead, over the windows that hide it."""
    largest = max(_WORKING_SIDE, *classifier.size)
    if max(pixels.shape[:2]) > 2 * largest:
        pixels = shrink(pixels, [min(side, largest) for side in pixels.shape[1::-1]])
    ys, xs = (np.linspace(0, side, _CELLS + 1).round().astype(int) for side in pixels.shape[:2])
    colour, goal = pixels.mean(axis=(0, 1)).round(), Goal(target)

    def hidden(top: int, left: int) -> Pixels:
        image = pixels.copy()
        image[ys[top] : ys[top + _WINDOW], xs[left] : xs[left + _WINDOW]] = colour
        return image

    places = range(_CELLS - _WINDOW + 1)
    scores = np.array([classifier.score(hidden(top, left) for left in places) for top in places])
    losses = goal.leads(classifier.score([pixels])).min() - goal.leads(scores).min(axis=-1)
    total, count = np.zeros((2, _CELLS, _CELLS))
    for top, left in product(places, places):
        cells = np.s_[top : top + _WINDOW, left : left + _WINDOW]
        total[cells] += losses[top, left]
        count[cells] += 1
    return Maps({"occlusion": (total / count).clip(0)})
