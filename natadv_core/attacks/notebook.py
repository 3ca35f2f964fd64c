"""What the adaptive search has tried on one sign, and what came of it."""

from dataclasses import dataclass, replace

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.attacks.referee import Referee, Trial
from natadv_core.attacks.sketch import Sketches


@dataclass(frozen=True)
class Entry:
    trial: Trial
    row: Floats
    features: Floats
    sketch_error: float
    """The trial's legibility less its sketch's."""
    strength: float
    damage: float


class Notebook:
    """The arrays have a row for the clean image, then one per entry."""

    def __init__(self, referee: Referee, blank: Floats) -> None:
        self._referee = referee
        self.entries: list[Entry] = []
        self._features = blank[None]
        self.leads = referee.clean.leads[None]
        self.facts = np.array([[referee.clean.margin, 0, 0, 1]])
        """Margin, strength, damage and legibility."""
        # What a smaller copy must reach for the full photo to pass. Failed confirmations move them.
        self.floor, self._goal = referee.rules.floor or -np.inf, 0.0

    @property
    def features(self) -> Floats:
        return self._features[: len(self.leads)]

    def query(self, sketches: Sketches, index: int) -> Entry | None:
        """Score one candidate. If it is misread, and the full photo bears that out, return it."""
        referee, row = self._referee, sketches.rows[index].copy()
        if not (trials := referee.probe(row[None])):
            return None
        (trial,), sketched = trials, float(sketches.legibility[index])
        legibility = sketched if trial.legibility is None else trial.legibility
        strength, damage = referee.subject.moves.strength(row), float(sketches.damage[index])
        features = sketches.features[index].copy()
        entry = Entry(trial.without_image(), row, features, legibility - sketched, strength, damage)
        self.entries.append(entry)
        if len(self._features) == len(self.leads):
            self._features = np.concatenate([self._features] * 2)
        self._features[len(self.leads)] = features
        self.leads = np.concatenate([self.leads, trial.leads[None]])
        self.facts = np.concatenate([self.facts, [[trial.margin, strength, damage, legibility]]])
        final = self._confirm(trial, legibility)
        return None if final is None else replace(entry, trial=final)

    def _confirm(self, trial: Trial, legibility: float) -> Trial | None:
        if not trial.done or trial.margin > self._goal or legibility < self.floor:
            return None
        final = self._referee.confirm(trial)
        if final is None:
            self.floor = legibility + 0.005
        elif not final.done:
            self._goal = trial.margin - max(final.margin, 0) - 0.03 * self._referee.clean.margin
        return final if final and final.done else None
