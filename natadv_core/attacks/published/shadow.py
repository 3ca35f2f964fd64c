"""AdvShadow's digital search (Zhong et al. 2022): a particle swarm over a triangle's corners."""

from natadv_core.attacks.oracle import Oracle, Trial
from natadv_core.attacks.published.state import SearchState
from natadv_core.perturbations.shadow import Shadow

_PARTICLES, _ITERATIONS, _STARTS = 10, 100, 5
_SPEED, _ATTRACTION = 1.5 / 64, 2  # 1.5 px, where a corner ranges over 64


def shadow_swarm(oracle: Oracle) -> Trial | None:
    state = SearchState(oracle)
    for _ in range(_STARTS):
        if not state.over:
            _fly(state)
    return state.best


def _fly(state: SearchState) -> None:
    """Particles move one at a time, and see the latest best. Their starts are scored too."""
    rng, shape = state.rng, (_PARTICLES, Shadow.size)
    places, speeds = rng.random(shape), rng.uniform(-_SPEED, _SPEED, shape)
    bests, values = places.copy(), state.confidences(places)
    for turn in range(_PARTICLES * (_ITERATIONS - 1)):
        if state.over:
            return
        one = turn % _PARTICLES
        pulls = (bests[[one, int(values.argmin())]] - places[one]) * rng.random((2, Shadow.size))
        speeds[one] = (speeds[one] + _ATTRACTION * pulls.sum(axis=0)).clip(-_SPEED, _SPEED)
        places[one] = (places[one] + speeds[one]).clip(0, 1)
        if (value := state.confidences(places[[one]])[0]) < values[one]:
            bests[one], values[one] = places[one], value
