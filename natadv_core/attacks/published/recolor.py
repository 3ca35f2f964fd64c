"""Natural Color Fool's two stages (Yuan et al. 2022), with sampling in place of its gradients."""

import numpy as np

from natadv_core.attacks.published.pursuit import Pursuit
from natadv_core.attacks.referee import Referee, Trial
from natadv_core.perturbations.recolor import PALETTE, Recolour

_PALETTES, _STEPS, _DRAWS, _REACH = 50, 15, 10, 0.15


def palette_search(referee: Referee) -> Trial | None:
    """Take the most harmful of 50 palettes, then move its transfer matrix a little at a time."""
    pursuit = Pursuit(referee)
    points = np.full((_PALETTES, Recolour.size), 0.5)
    points[:, PALETTE] = pursuit.rng.random(points[:, PALETTE].shape)
    for _ in range(1 + _STEPS):
        pursuit.confidences(points)
        if pursuit.over or pursuit.best is None or pursuit.best.parameters is None:
            break
        steps = pursuit.rng.uniform(-_REACH, _REACH, (_DRAWS, Recolour.size))
        steps[:, PALETTE] = 0
        points = (pursuit.best.parameters[1:] + steps).clip(0, 1)
    return pursuit.best
