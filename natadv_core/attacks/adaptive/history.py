"""What the adaptive search has tried on one sign, and what came of it."""

from dataclasses import dataclass, replace

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.attacks.adaptive.previews import Previews
from natadv_core.attacks.oracle import Oracle, Trial

_CONFIRMED_PER_PASS = 2


@dataclass(frozen=True)
class Observation:
    """One candidate that was scored, and how its preview looked."""

    trial: Trial
    row: Floats
    features: Floats
    preview_error: float
    """The trial's legibility less its preview's."""
    doubt_errors: Floats
    """Likewise for the judge's doubts."""
    strength: float
    damage: float


class SearchHistory:
    """All observations of one search. The arrays have a row for the clean image, then one each."""

    def __init__(self, oracle: Oracle, blank: Floats) -> None:
        self._oracle = oracle
        self.observations: list[Observation] = []
        self._features = blank[None]
        self.leads = oracle.clean.leads[None]
        self.doubts = oracle.clean.doubts[None]
        self.facts = np.array([[oracle.clean.margin, 0, 0, 1]])
        """Margin, strength, damage and legibility."""
        # What a smaller copy must reach for the full photo to pass. Failed confirmations move them.
        self.floor, self._goal = oracle.instance.legibility.floor or -np.inf, 0.0

    @property
    def features(self) -> Floats:
        return self._features[: len(self.leads)]

    def query(self, previews: Previews, indices: list[int]) -> Observation | None:
        """Score some candidates together. Return a misread one that the full photo bears out."""
        trials = self._oracle.probe(previews.rows[indices])
        seen = [(trial, *self._note(trial, previews, indices[trial.index])) for trial in trials]
        if self._oracle.batch > 1:
            return self._confirm_estimates(len(seen))
        for trial, observation, legibility in sorted(seen, key=lambda own: own[0].margin):
            if final := self._confirm(trial, legibility):
                return replace(observation, trial=final)
        return None

    def _confirm_estimates(self, count: int) -> Observation | None:
        """Of the latest observations. A true score replaces an estimate that it refutes, or the
        search would go on varying a candidate that only seemed to fool.
        """
        latest = range(len(self.observations) - count, len(self.observations))
        for n in sorted(latest, key=lambda n: self.facts[n + 1, 0])[:_CONFIRMED_PER_PASS]:
            seen = self.observations[n]
            if seen.trial.done and (final := self._oracle.confirm(seen.trial)):
                if final.done:
                    return replace(seen, trial=final)
                self.observations[n] = replace(seen, trial=final.without_image())
                self.leads[n + 1], self.facts[n + 1, 0] = final.leads, final.margin
        return None

    def _note(self, trial: Trial, previews: Previews, index: int) -> tuple[Observation, float]:
        """The new observation, and its legibility."""
        oracle, row = self._oracle, previews.rows[index].copy()
        previewed = float(previews.legibility[index])
        legibility = previewed if trial.legibility is None else trial.legibility
        strength, damage = oracle.instance.space.strength(row), float(previews.damage[index])
        features = previews.features[index].copy()
        errors = legibility - previewed, trial.doubts - previews.doubts[index]
        observation = Observation(trial.without_image(), row, features, *errors, strength, damage)
        self.observations.append(observation)
        if len(self._features) == len(self.leads):
            self._features = np.concatenate([self._features] * 2)
        self._features[len(self.leads)] = features
        self.leads = np.concatenate([self.leads, trial.leads[None]])
        self.doubts = np.concatenate([self.doubts, trial.doubts[None]])
        self.facts = np.concatenate([self.facts, [[trial.margin, strength, damage, legibility]]])
        return observation, legibility

    def _confirm(self, trial: Trial, legibility: float) -> Trial | None:
        if not trial.done or trial.margin > self._goal or legibility < self.floor:
            return None
        final = self._oracle.confirm(trial)
        if final is None:
            self.floor = legibility + 0.005
        elif not final.done and not final.doubtful:
            self._goal = trial.margin - max(final.margin, 0) - 0.03 * self._oracle.clean.margin
        return final if final and final.done else None
