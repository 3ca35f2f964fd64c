"""Algorithm 1 of the wear paper, judged against the true label."""

import numpy as np

from natadv_core.attacks.published.pursuit import Pursuit
from natadv_core.attacks.referee import Referee, Trial
from natadv_core.choices import MAX_ALPHA

_STEPS, _DRAWS = 15, 30


def style_search(referee: Referee) -> Trial | None:
    """Step k draws 30 styles from within 0.1 k |s| of the best style s so far.

    The wear grows in step, and reaches its full alpha last.
    """
    pursuit, radii = Pursuit(referee), np.linspace(0.1, MAX_ALPHA, _STEPS)
    style = referee.subject.moves.draw(pursuit.rng)[1:]
    for radius, draws in [(0.0, 1), *((radius, _DRAWS) for radius in radii)]:
        styles = style + radius * np.abs(style) * pursuit.rng.uniform(-1, 1, (draws, len(style)))
        pursuit.confidences(styles, max(radius, radii[0]) * pursuit.strength / MAX_ALPHA)
        if pursuit.over:
            break
        if pursuit.best is not None and pursuit.best.parameters is not None:
            style = pursuit.best.parameters[1:]
    return pursuit.best
