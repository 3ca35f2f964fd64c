"""The grid of the leaf paper's section 4.1."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.attacks.constraints import MAX_QUERIES
from natadv_core.attacks.oracle import Oracle, Trial
from natadv_core.errors import InputError
from natadv_core.perturbations.leaves.perturbation import NO_FIT, LeafSpace, Leaves

_GRID_BATCH = 64


@dataclass(frozen=True)
class LeafGrid:
    """Every leaf, area ratio, angle and position that fits."""

    leaves: Leaves
    ratios: Sequence[float]
    angles: Sequence[float]
    step: float
    """The distance between positions, as a share of the sign's width and height."""

    def __post_init__(self) -> None:
        size = len(self.leaves.leaves) * len(self.ratios) * len(self.angles) / self.step**2
        if size > MAX_QUERIES:
            raise InputError(
                f"the grid has {size:,.0f} candidates, over the limit of {MAX_QUERIES:,}; "
                "raise `step=`, or list fewer ratios or angles"
            )

    def __call__(self, oracle: Oracle) -> Trial | None:
        """The most confident misreading; without one, the candidate that came closest."""
        best: list[Trial] = []
        for rows in self._batches(oracle):
            best = sorted([*best, *oracle.probe(rows)], key=_rank)[:8]
            if oracle.room < 1:
                break
        for trial in best:  # a photo searched as a smaller copy may not bear out the first
            if (final := oracle.confirm(trial)) and (final.fools or not trial.fools):
                return final
        return None

    def _batches(self, oracle: Oracle) -> Iterator[Floats]:
        rows = self._candidates(oracle)
        if not len(rows):
            raise InputError(NO_FIT)
        if len(rows) > oracle.room:  # cut short, it should still cover the whole grid
            rows = oracle.instance.rng("search").permutation(rows)
        return (rows[start : start + _GRID_BATCH] for start in range(0, len(rows), _GRID_BATCH))

    def _candidates(self, oracle: Oracle) -> Floats:
        sign = oracle.instance.sign
        reach = int(0.5 / self.step)
        axes = [
            np.unique(((0.5 + np.arange(-reach, reach + 1) * self.step) * side).round()) / side
            for side in sign.size[::-1]
        ]
        places, space = np.array(list(itertools.product(*axes))), LeafSpace(self.leaves, sign)
        poses = itertools.product(range(len(self.leaves.leaves)), self.ratios, self.angles)
        grids = (np.insert(places, [0, 2, 2], pose, axis=1) for pose in poses)
        return np.concatenate([grid[space.fits(grid)] for grid in grids])


def _rank(trial: Trial) -> tuple[bool, float, float, float]:
    sureness = trial.scores.max() if trial.fools else 0
    return not trial.fools, -(trial.survival or 0), -sureness, trial.margin
