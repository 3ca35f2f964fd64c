"""The layout of a wear style: a logit per kind, then a grid of offsets per kind."""

from functools import lru_cache

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.choices import WEAR_KINDS

GRID = 16
STYLE_SIZE = len(WEAR_KINDS) * (1 + GRID * GRID)


@lru_cache(maxsize=512)
def spread(length: int) -> Floats:
    """(length, GRID): the share that each cell of the style has in each pixel."""
    offsets = (np.arange(length)[:, None] + 0.5) / length * GRID - 0.5 - np.arange(GRID)
    weights = np.exp(-(offsets**2) / 0.55) * (abs(offsets) < 2.5)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
