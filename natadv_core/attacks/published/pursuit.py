"""What the published searches share: lower the true class's score, and stop at a misreading."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.attacks.referee import Referee, Trial

Published: TypeAlias = Callable[[Referee], Trial | None]


class Pursuit:
    def __init__(self, referee: Referee) -> None:
        self._referee, self._found = referee, False
        self.rng = referee.subject.rng("search")
        self.strength = referee.subject.perturbation.strength
        self.best: Trial | None = None
        """The misreading once there is one; until then, the candidate that came closest."""

    @property
    def over(self) -> bool:
        return self._found or self._referee.room < 1

    def confidences(self, points: Floats, strength: float | None = None) -> Floats:
        """Score rows without their strength. Those under the floor or past the budget get inf."""
        referee, values = self._referee, np.full(len(points), np.inf)
        rows = np.empty((len(points), 1 + points.shape[1]), np.float32)
        rows[:, 0], rows[:, 1:] = self.strength if strength is None else strength, points
        for trial in () if self.over else referee.probe(rows):
            values[trial.index] = self.confidence(trial)
            if trial.done and (final := referee.confirm(trial)) and final.done:
                self.best, self._found = final, True
                break
            if self.best is None or values[trial.index] < self.confidence(self.best):
                self.best = trial
        return values

    def confidence(self, trial: Trial) -> float:
        """The true class's log-probability. The margin breaks the ties of a saturated model."""
        if self._referee.goal.target is not None or self._referee.rules.views:
            return trial.margin
        return float(trial.scores[self._referee.goal.truth]) + 1e-9 * trial.margin
