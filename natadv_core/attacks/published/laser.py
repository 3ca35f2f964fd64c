"""AdvLaser's search (Duan et al. 2021): greedy steps from random starts."""

from itertools import combinations

import numpy as np

from natadv_core.attacks.oracle import Oracle, Trial
from natadv_core.attacks.published.state import SearchState
from natadv_core.perturbations.laser import HIGH, LOW, Laser

_STARTS, _STEPS, _LONGEST = 200, 20, 19
_AXES = np.diag(1 / (HIGH - LOW))  # a step is in whole units of each parameter
_DIRECTIONS = np.array([*_AXES, *(a + b for a, b in combinations(_AXES, 2))])


def laser_walk(oracle: Oracle) -> Trial | None:
    """As published, a step must beat the best score of all earlier starts."""
    state = SearchState(oracle)
    rng, lowest = state.rng, state.confidence(oracle.clean)
    for point in rng.random((_STARTS, Laser.size)):
        for step in rng.choice(_DIRECTIONS, _STEPS) * rng.integers(1, _LONGEST + 1, (_STEPS, 1)):
            for moved in ((point - step).clip(0, 1), (point + step).clip(0, 1)):
                if state.over:
                    return state.best
                if (value := state.confidences(moved[None])[0]) < lowest:
                    point[:], lowest = moved, value
                    break
    return state.best
