"""The two published searches."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.attacks.referee import Referee, Trial
from natadv_core.attacks.rules import MAX_QUERIES
from natadv_core.choices import MAX_ALPHA
from natadv_core.errors import InputError
from natadv_core.perturbations.leaves.perturbation import NO_FIT, LeafMoves, Leaves
from natadv_core.perturbations.wear.perturbation import Wear

_STEPS, _DRAWS = 15, 30
_GRID_BATCH = 64


def style_search(referee: Referee, wear: Wear) -> Trial | None:
    """Algorithm 1 of the wear paper, judged against the true label.

    Step k draws 30 styles from within 0.1 k |s| of the best style s so far. The wear grows in
    step, and reaches `wear.alpha` last.
    """
    rng = referee.subject.rng("search")
    style, best = wear.draw(rng, 1)[0, 1:], None
    radii = np.linspace(0.1, MAX_ALPHA, _STEPS)
    for radius, draws in [(0.0, 1), *((radius, _DRAWS) for radius in radii)]:
        styles = style + radius * np.abs(style) * rng.uniform(-1, 1, (draws, len(style)))
        alpha = max(radius, radii[0]) * wear.alpha / MAX_ALPHA
        trials = referee.probe(np.insert(styles, 0, alpha, axis=1).astype(np.float32))
        for trial in trials:
            if trial.misread and (final := referee.confirm(trial)) and final.misread:
                return final
        # The margin breaks ties, since a saturated model gives every image a confidence of 1.
        rivals = trials if best is None else [best, *trials]
        best = min(rivals, key=lambda t: (t.scores[referee.truth], t.margin), default=None)
        if best is not None and best.parameters is not None:
            style = best.parameters[1:]
    return best


@dataclass(frozen=True)
class LeafGrid:
    """Section 4.1 of the leaf paper: every leaf, area ratio, angle and position that fits."""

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
                "raise --step, or list fewer ratios or angles"
            )

    def __call__(self, referee: Referee) -> Trial | None:
        """The most confident misreading; without one, the candidate that came closest."""
        best: list[Trial] = []
        for rows in self._batches(referee):
            best = sorted([*best, *referee.probe(rows)], key=_rank)[:8]
            if referee.remaining < 2:
                break
        for trial in best:  # a photo searched as a smaller copy may not bear out the first
            if (final := referee.confirm(trial)) and (final.misread or not trial.misread):
                return final
        return None

    def _batches(self, referee: Referee) -> Iterator[Floats]:
        rows = self._candidates(referee)
        if not len(rows):
            raise InputError(NO_FIT)
        if len(rows) >= referee.remaining:  # cut short, it should still cover the whole grid
            rows = referee.subject.rng("search").permutation(rows)
        return (rows[start : start + _GRID_BATCH] for start in range(0, len(rows), _GRID_BATCH))

    def _candidates(self, referee: Referee) -> Floats:
        scene = referee.subject.stage.scene
        reach = int(0.5 / self.step)
        axes = [
            np.unique(((0.5 + np.arange(-reach, reach + 1) * self.step) * side).round()) / side
            for side in scene.size[::-1]
        ]
        places, moves = np.array(list(itertools.product(*axes))), LeafMoves(self.leaves, scene)
        poses = itertools.product(range(len(self.leaves.leaves)), self.ratios, self.angles)
        grids = (np.insert(places, [0, 2, 2], pose, axis=1) for pose in poses)
        return np.concatenate([grid[moves.fits(grid)] for grid in grids])


def _rank(trial: Trial) -> tuple[bool, float, float]:
    return not trial.misread, -trial.scores.max() if trial.misread else 0, trial.margin
