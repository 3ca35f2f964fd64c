"""Joining moves that each helped alone.

A model that scores many candidates a pass reveals several good moves in each round, and a search
that took only the best of them would need far more passes.
"""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.attacks.adaptive.history import Observation

_KEPT, _MOST_JOINED = 12, 4
_AGEING = 0.8  # per round: a move says less of a candidate that has changed since


@runtime_checkable
class Additive(Protocol):
    """A search space whose moves add up, as patches of wear do."""

    def moved(self, parameters: Floats, moves: Floats) -> Floats:
        """The row after each move, which is a sum of steps that `vary` took."""


class Recombiner:
    """It keeps the best recent moves, as differences between rows."""

    def __init__(self, rng: Generator) -> None:
        self._rng, self._moves = rng, list[tuple[float, Floats]]()
        self._parent: Observation | None = None
        self._seen = 0

    def moves(self, observations: list[Observation], leader: Observation, count: int) -> Floats:
        """Up to `count` sums of moves to try on the leader. Call it once a round."""
        if (parent := self._parent) is not None:
            self._moves += [
                (gain, child.row - parent.row)
                for child in observations[self._seen :]
                if child is not leader and (gain := parent.trial.margin - child.trial.margin) > 0
            ]
        best = sorted(self._moves, key=lambda move: -move[0])[:_KEPT]
        self._moves = [(_AGEING * gain, step) for gain, step in best]
        self._parent, self._seen = leader, len(observations)
        steps = np.array([step for _, step in best]).reshape(len(best), len(leader.row))
        joined = self._rng.uniform(1, _MOST_JOINED, (count, 1))
        chosen = self._rng.random((count, len(best))) * len(best) < joined
        return np.asarray(chosen[chosen.any(axis=1)] @ steps, np.float32)
