"""Holding a check against an earlier one, sign by sign."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.campaigns.report import Rule, Sign, read_report
from natadv_core.campaigns.settings import Plan
from natadv_core.campaigns.statistics import holm, sign_test
from natadv_core.campaigns.tally import group_indices
from natadv_core.errors import InputError

LEVEL = 0.05
_SAME = ("budget", "draws", "min_legibility", "seed")


class Baseline:
    """It refuses, before any work is done, a report that this check cannot be paired with."""

    def __init__(self, path: Path, plan: Plan, generator: str | None, names: list[str]) -> None:
        self._path, self._plan, self._names = path, plan, names
        self._old = old = read_report(path)
        if old.verdict == "error":
            raise self._refusal("is of a check that ended in an error")
        for key in _SAME:
            if (before := getattr(old.settings, key)) != getattr(plan, key):
                raise self._refusal(f"was made with --{key.replace('_', '-')} {before}")
        for name, ladder in plan.strengths.items():
            if (rungs := old.settings.strengths.get(name)) != ladder:
                raise self._refusal(f"has {name} at {rungs}" if rungs else f"lacks {name}")
        if "wear" in plan.strengths and old.generator != generator:
            raise self._refusal("was made with another --generator")
        # The tests give the columns' order. A JSON formatter may have sorted the settings' keys.
        self._cells = [(t.attack, t.strength) for model in old.models[:1] for t in model.tests]
        earlier, width = [model.name for model in old.models], 1 + 2 * len(self._cells)
        if sorted(self._cells) != sorted(old.settings.cells) or any(
            list(map(len, sign.correct)) != [width] * len(earlier) for sign in old.signs
        ):
            raise self._refusal("has been edited")
        if len(earlier) != 1 and (missing := set(names) - set(earlier)):
            raise self._refusal(f"has several models, and none is named {min(missing)}")
        self._counterparts = [earlier.index(name) if len(earlier) > 1 else 0 for name in names]

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"the baseline {self._path} {reason}; match it, or make it again")

    def rules(self, signs: list[Sign]) -> Iterator[Rule]:
        """One sign test per measure, over groups, with Holm's correction for their number."""
        before = {sign.key: sign for sign in self._old.signs}
        paired = [sign for sign in signs if sign.key in before]
        if 2 * len(paired) <= len(signs):
            raise self._refusal(f"has only {len(paired)} of these {len(signs)} labelled images")
        groups = group_indices(paired)
        for index, (name, counterpart) in enumerate(
            zip(self._names, self._counterparts, strict=True)
        ):
            new = self._measures(self._plan.cells, [sign.correct[index] for sign in paired])
            old = self._measures(self._cells, [before[s.key].correct[counterpart] for s in paired])
            changes = [np.bincount(groups, new[measure] - old[measure]) for measure in new]
            counts = [(int((c < -1e-9).sum()), int((c > 1e-9).sum())) for c in changes]
            chances = holm([sign_test(*pair) for pair in counts])
            for measure, (worse, better), chance in zip(new, counts, chances, strict=True):
                message = (
                    f"{new[measure].mean():.1%}, from {old[measure].mean():.1%}: worse on {worse} "
                    f"signs and better on {better} (p = {chance:.2g})"
                )
                yield Rule(name, f"no regression in {measure}", chance > LEVEL, message)

    def _measures(
        self, cells: list[tuple[str, float]], correct: list[list[int]]
    ) -> dict[str, Floats]:
        """Each image's accuracy: clean, and as a mean over strengths."""
        counts, attacks = np.array(correct), np.array([name for name, _ in cells])
        typical, worst = np.split(counts[:, 1:], 2, axis=1)
        chosen = {name: [name] for name in self._plan.strengths}
        chosen |= {"all attacks": list(chosen)} if len(chosen) > 1 else {}
        measures = {"clean accuracy": counts[:, 0]}
        for title, names in chosen.items():
            columns = np.isin(attacks, names)
            measures[f"{title}, typical"] = typical[:, columns].mean(axis=1) / self._plan.draws
            measures[f"{title}, worst case"] = worst[:, columns].mean(axis=1)
        return measures
