"""What the published searches share: lower the true class's score, and stop at a misreading."""

from collections.abc import Callable

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.attacks.oracle import Oracle, Trial

type Published = Callable[[Oracle], Trial | None]


class SearchState:
    """The best candidate of a published search so far, and whether the search is over."""

    def __init__(self, oracle: Oracle) -> None:
        self._oracle, self._found = oracle, False
        self.rng = oracle.instance.rng("search")
        self.strength = oracle.instance.perturbation.strength
        self.best: Trial | None = None
        """The misreading once there is one; until then, the candidate that came closest."""

    @property
    def over(self) -> bool:
        return self._found or self._oracle.room < 1

    def confidences(self, points: Floats, strength: float | None = None) -> Floats:
        """Score rows without their strength. Those under the floor or past the budget get inf."""
        oracle, values = self._oracle, np.full(len(points), np.inf)
        rows = np.empty((len(points), 1 + points.shape[1]), np.float32)
        rows[:, 0], rows[:, 1:] = self.strength if strength is None else strength, points
        for trial in () if self.over else oracle.probe(rows):
            values[trial.index] = self.confidence(trial)
            if trial.done and (final := oracle.confirm(trial)) and final.done:
                self.best, self._found = final, True
                break
            if self.best is None or values[trial.index] < self.confidence(self.best):
                self.best = trial
        return values

    def confidence(self, trial: Trial) -> float:
        """The true class's log-probability. The margin breaks the ties of a saturated model."""
        if self._oracle.goal.target is not None or self._oracle.constraints.views:
            return trial.margin
        return float(trial.scores[self._oracle.goal.truth]) + 1e-9 * trial.margin
