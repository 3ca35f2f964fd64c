"""An earlier report, paired with this check image by image and test by test."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from natadv_core.check.config import CheckConfig
from natadv_core.check.findings import FailingImage
from natadv_core.check.outcomes import CLEAN, outcome_table
from natadv_core.check.regressions import regression_rules
from natadv_core.check.remainder import Remainder
from natadv_core.check.replay import from_replay
from natadv_core.check.report import FORMAT, ModelReport, Rule, Sign
from natadv_core.check.report_file import read_report
from natadv_core.check.schedule import Unchecked
from natadv_core.check.tally import sign_key
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.models.graph import BUNDLED
from natadv_core.text import counted, listed

_SAME = ("budget", "draws", "min_legibility", "seed", "confidence", "iou")
_PAIRED_BY = ["key", "attack", "strength"]


class Baseline:
    """It refuses, before any work is done, a report that this check cannot be paired with.

    `remake` words the command that makes a baseline of the given models.
    """

    def __init__(self, path: Path, config: CheckConfig, remake: Callable[[list[str]], str]) -> None:
        self._path, self._plan = path, config.plan
        self._old = old = read_report(path)
        given = {model.fingerprint: model.given for model in config.models}
        files = {
            m.name: m.name if m.name in BUNDLED or m.name.endswith(".onnx") else f"{m.name}.onnx"
            for m in old.models
        }
        self.remedy = remake([given.get(m.fingerprint, files[m.name]) for m in old.models])
        if reason := next(self._mismatches(config), None):
            raise InputError(self._problem(f"{reason}; match it, or make it again"))
        earlier = [model.name for model in old.models]
        self._counterparts = [earlier.index(n) if len(earlier) > 1 else 0 for n in config.names]
        unchanged = old.fingerprint == config.fingerprint
        self._replays = {sign.key: sign.replay for sign in old.signs if unchanged}

    def earlier(self, sample: Sample) -> list[FailingImage] | None:
        """The sign's failing images, if searching again could only find the same.

        Any other model is searched in full, so that both have had the same effort.
        """
        return from_replay(sample, self._replays.get(sign_key(sample)))

    def _problem(self, text: str) -> str:
        return f"the baseline {self._path} {text}: {self.remedy}"

    def _mismatches(self, config: CheckConfig) -> Iterator[str]:
        old, plan = self._old, config.plan
        if old.verdict == "error":
            yield "is of a check that ended in an error"
        if old.stopped:
            yield "is of a check that stopped early"
        for key in _SAME:
            if (before := getattr(old.settings, key)) != getattr(plan, key):
                yield f"was made with `{key}={before}`"
        for name, ladder in plan.strengths.items():
            rungs = old.settings.strengths.get(name)
            # An earlier release may not have had the attack. The others are still compared.
            if rungs != ladder and (rungs or old.format == FORMAT):
                yield f"has {name} at {rungs}" if rungs else f"lacks {name}"
        if "wear" in plan.strengths and old.generator != config.generator_fingerprint:
            yield "was made with another `generator=`"
        earlier, cells = [model.name for model in old.models], sorted(old.settings.cells)
        tested = [[(t.attack, t.strength) for t in model.tests] for model in old.models]
        tested += [[(t.attack, t.strength) for t in r.tests] for s in old.signs for r in s.results]
        if (
            not 0 < len(old.signs) == old.images
            or any([result.model for result in sign.results] != earlier for sign in old.signs)
            or any(sorted(own) != cells for own in tested)
        ):
            yield "has been edited"
        if len(earlier) != 1 and (missing := set(config.names) - set(earlier)):
            yield f"has several models, and none is named {min(missing)}"

    def problems(
        self, signs: list[Sign], models: list[ModelReport], unchecked: list[Unchecked]
    ) -> Iterator[str]:
        """What cannot be compared. Any of it could hide a regression."""
        before, now = ({sign.key: sign for sign in side} for side in (self._old.signs, signs))
        keys = [*(sign.key for sign in signs), *(image.key for image in unchecked)]
        if None not in keys:
            yield from self._unpaired(keys)
        methods = {(t.attack, t.strength): t.method for t in self._old.models[0].tests}
        if changed := [
            t for t in models[0].tests if t.method != methods.get((t.attack, t.strength))
        ]:
            names = ", ".join(dict.fromkeys(test.attack for test in changed))
            yield self._problem(
                f"measured {names} by an older method, or not at all; "
                "make it again, of its own model"
            )
        elif masks := [
            s.id for key, s in now.items() if key in before and s.mask != before[key].mask
        ]:
            yield self._problem(
                f"had other masks for {listed(masks)}; give those, or make it again"
            )

    def _unpaired(self, keys: list[str | None]) -> Iterator[str]:
        before, now = {sign.key: sign.id for sign in self._old.signs}, set(keys)
        if 2 * (paired := sum(key in before for key in keys)) <= len(keys):
            total = counted(len(keys), "labelled image")
            yield self._problem(f"has only {paired} of these {total}; make it again")
        elif gone := [name for key, name in before.items() if key not in now]:
            yield self._problem(
                f"has {counted(len(gone), 'image')} now gone, changed or relabelled "
                f"({listed(gone)}); put them back, or make it again"
            )

    def rules(self, index: int, model: ModelReport, rest: Remainder) -> Iterator[Rule]:
        """On the images that both have, in the tests that both measured alike.

        After an early stop, a rule is decided only if nothing on the other images could change it.
        """
        new, counterpart = rest.checked, self._counterparts[index]
        old = outcome_table(self._old.signs, counterpart).drop_duplicates(_PAIRED_BY)
        earlier = {test.attack: test.method for test in self._old.models[counterpart].tests}
        shared = [test for test in model.tests if test.attack in earlier]
        alike = {
            "typical": [
                CLEAN,
                *(t.attack for t in shared if t.method.draws_like(earlier[t.attack])),
            ],
            "alone": [test.attack for test in shared if test.method == earlier[test.attack]],
        }

        def judged(table: pd.DataFrame) -> Iterator[Rule]:
            both = table.merge(old, on=_PAIRED_BY, suffixes=("", "_before"))
            if not both.empty:
                typical, worst = (_paired(both[both.attack.isin(alike[c])], c) for c in alike)
                paired = {"typical": typical, "worst": worst}
                yield from regression_rules(model.name, paired, self._plan.budget)

        if not rest.images:
            yield from judged(new)
            return
        if not new.key.isin(old.key).any():
            message = "none of the baseline's images was checked"
            yield Rule(model.name, "no regression", False, message, "regression").undecided()
        others = old[~old.key.isin(new.key)]
        at_worst, at_best = (
            judged(pd.concat([new, others.assign(typical=held, alone=held)])) for held in (0.0, 1.0)
        )
        for rule, *extremes in zip(judged(new), at_worst, at_best, strict=False):
            yield rule if all(own.passed == rule.passed for own in extremes) else rule.undecided()


def _paired(rows: pd.DataFrame, case: str) -> pd.DataFrame:
    """Where reviewers dropped a failure on either side, nothing counts as changed."""
    reviewed = rows[f"{case}_unreadable"] + rows[f"{case}_unreadable_before"] > 0
    return rows.assign(new=rows[case], old=rows[f"{case}_before"].mask(reviewed, rows[case]))
