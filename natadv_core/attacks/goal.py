"""What counts as fooling a classifier, and how far some scores are from it."""

from dataclasses import dataclass

import numpy as np

from natadv_core.arrays import Floats, Mask
from natadv_core.models.scorer import Scorer


@dataclass(frozen=True)
class Goal:
    """Scores are logarithms, with classes on the last axis."""

    truth: int
    target: int | None = None
    excluded: int | None = None
    """A wrong class that does not count: `missed`, where the goal is a misreading."""

    @classmethod
    def of(cls, model: Scorer, truth: int, target: str | None) -> Goal:
        """`target` is a class, or for a detector also `missed` or `misread`."""
        if target == "misread" and model.missed is not None:
            return cls(truth, excluded=model.missed)
        return cls(truth, None if target is None else model.classes.index(target))

    def met(self, scores: Floats) -> Mask:
        read = scores.argmax(axis=-1)
        wrong = (read != self.truth) & (read != self.excluded)
        return np.asarray(wrong if self.target is None else wrong & (read == self.target))

    def leads(self, scores: Floats) -> Floats:
        """The goal is met when any of these falls under 0. Unlike a probability, none saturates.

        They are the true class's lead over each rival, or the best class's over the target.
        """
        if self.target is None:
            barred = [self.truth] if self.excluded is None else [self.truth, self.excluded]
            leader = scores[..., barred].max(axis=-1, keepdims=True)
            return np.asarray(leader - np.delete(scores, barred, axis=-1))
        others = np.delete(scores, self.target, axis=-1).max(axis=-1, keepdims=True)
        return np.asarray(others - scores[..., [self.target]])

    def rivals(self, classes: int) -> Floats:
        """The class that each of `leads` is about."""
        if self.target is not None:
            return np.array([self.target])
        return np.setdiff1d(np.arange(classes), [self.truth, self.excluded or self.truth])
