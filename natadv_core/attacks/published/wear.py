"""Algorithm 1 of the wear paper, judged against the true label."""

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.attacks.oracle import Oracle, Trial
from natadv_core.attacks.published.state import SearchState
from natadv_core.choices import MAX_ALPHA

_STEPS, _DRAWS = 15, 30
_REDRAWS, _PASSES = 6, 6


def style_step(style: Floats, noise: Floats, radius: float = 1) -> Floats:
    """The algorithm's step: with `noise` from -1 to 1, styles within `radius` x |s| of style s."""
    return np.asarray(style + radius * abs(style) * noise)


def style_search(oracle: Oracle) -> Trial | None:
    """Step k draws 30 styles from within 0.1 k |s| of the best style s so far.

    The wear grows in step, and reaches its full alpha last. The paper has no floor on legibility.
    Under one, illegible styles are drawn again, and the steps start over until all 450 are scored.
    """
    state, radii = SearchState(oracle), np.linspace(0.1, MAX_ALPHA, _STEPS)
    style, left = oracle.instance.space.draw(state.rng)[1:], 1 + _STEPS * _DRAWS
    for radius in (0.0, *np.tile(radii, _PASSES)):
        alpha, wanted = (
            max(radius, radii[0]) * state.strength / MAX_ALPHA,
            min(left, _DRAWS if radius else 1),
        )
        for _ in range(_REDRAWS if radius else 1):
            styles = style_step(style, state.rng.uniform(-1, 1, (wanted, len(style))), radius)
            scored = int(np.isfinite(state.confidences(styles, alpha)).sum())
            wanted, left = wanted - scored, left - scored
            if state.over or not wanted:
                break
        if state.over or not left:
            break
        if state.best is not None and state.best.parameters is not None:
            style = state.best.parameters[1:]
    return state.best
