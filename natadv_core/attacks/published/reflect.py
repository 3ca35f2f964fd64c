"""RFLA's search (Wang et al. 2023): a particle swarm of shapes, in groups that share a circle."""

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.attacks.oracle import Oracle, Trial
from natadv_core.attacks.published.state import SearchState
from natadv_core.perturbations.reflect import RADII, Reflection

_CIRCLES, _SHAPES, _ROUNDS = 50, 30, 201
_INERTIA = (1.8, 0.9)
_ATTRACTIONS = np.array([1.6, 1.8, 2.05])  # to the circle's best, the best circle's, and the best
_SPEEDS = np.array([5 / 224, 5 / 224, 10 / 69.6, 0.05 / 0.6, *[5 / 255] * 3, *[10 / 360] * 3])


def reflection_swarm(oracle: Oracle) -> Trial | None:
    """Under a budget, the swarm and its rounds shrink alike; else one round would take it all."""
    state, usual = SearchState(oracle), _CIRCLES * _SHAPES * _ROUNDS
    rng, scale = state.rng, min(1, max(1, oracle.room) / usual) ** (1 / 3)
    circles, shapes = (max(2, round(count * scale)) for count in (_CIRCLES, _SHAPES))
    rounds = min(_ROUNDS, max(2, oracle.room // (circles * shapes)))
    places = _scattered(rng, circles, shapes)
    speeds = rng.uniform(-1, 1, places.shape) * _SPEEDS
    bests, lowest = places[:, 0].copy(), np.full(circles, np.inf)
    for turn in range(min(_ROUNDS, 4 * rounds)):  # the floor may leave queries unspent
        values = np.array([state.confidences(group) for group in places])
        if state.over:
            break
        better = values.min(axis=1) < lowest
        bests[better] = places[better, values[better].argmin(axis=1)]
        lowest = np.minimum(lowest, values.min(axis=1))
        totals = np.where(np.isfinite(values), values, state.confidence(oracle.clean)).sum(axis=1)
        aims = (bests[:, None], bests[totals.argmin()], bests[lowest.argmin()])
        speeds *= np.interp(turn, (0, rounds), _INERTIA)
        for aim, attraction in zip(aims, _ATTRACTIONS, strict=True):
            speeds += attraction * rng.random((circles, shapes, 1)) * (aim - places)
        speeds = speeds.clip(-_SPEEDS, _SPEEDS)
        places = (places + speeds).clip(0, 1)
    return state.best


def _scattered(rng: Generator, circles: int, shapes: int) -> Floats:
    """Each circle lies wholly in the box. Later angles are 20 degrees or more from the first."""
    places, sizes = rng.random((circles, shapes, Reflection.size)), rng.random((circles, 1, 1))
    radii = np.interp(sizes, (0, 1), RADII)
    places[..., :2], places[..., 2:3] = radii + (1 - 2 * radii) * rng.random((circles, 1, 2)), sizes
    places[..., -2:] = (places[..., -3:-2] + rng.uniform(20, 340, (circles, shapes, 2)) / 360) % 1
    return places
