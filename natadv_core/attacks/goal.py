"""What counts as fooling a classifier, and how far some scores are from it."""

from dataclasses import dataclass

import numpy as np

from natadv_core.arrays import Floats, Mask


@dataclass(frozen=True)
class Goal:
    """Scores are log-probabilities, with classes on the last axis."""

    truth: int
    target: int | None = None

    def met(self, scores: Floats) -> Mask:
        read = scores.argmax(axis=-1)
        wrong = read != self.truth
        return np.asarray(wrong if self.target is None else wrong & (read == self.target))

    def leads(self, scores: Floats) -> Floats:
        """The goal is met when any of these falls under 0. Unlike a probability, none saturates.

        They are the true class's lead over each rival, or the best class's over the target.
        """
        if self.target is None:
            return np.asarray(scores[..., [self.truth]] - np.delete(scores, self.truth, axis=-1))
        others = np.delete(scores, self.target, axis=-1).max(axis=-1, keepdims=True)
        return np.asarray(others - scores[..., [self.target]])
