"""Natural Color Fool's two stages (Yuan et al. 2022), with sampling in place of its gradients."""

import numpy as np

from natadv_core.attacks.oracle import Oracle, Trial
from natadv_core.attacks.published.state import SearchState
from natadv_core.perturbations.recolor import PALETTE, Recolour

_PALETTES, _STEPS, _DRAWS, _REACH = 50, 15, 10, 0.15


def palette_search(oracle: Oracle) -> Trial | None:
    """Take the most harmful of 50 palettes, then move its transfer matrix a little at a time."""
    state = SearchState(oracle)
    points = np.full((_PALETTES, Recolour.size), 0.5)
    points[:, PALETTE] = state.rng.random(points[:, PALETTE].shape)
    for _ in range(1 + _STEPS):
        state.confidences(points)
        if state.over or state.best is None or state.best.parameters is None:
            break
        steps = state.rng.uniform(-_REACH, _REACH, (_DRAWS, Recolour.size))
        steps[:, PALETTE] = 0
        points = (state.best.parameters[1:] + steps).clip(0, 1)
    return state.best
