"""An earlier report, paired with this check image by image and test by test."""

from collections.abc import Callable, Iterator
from pathlib import Path

from natadv_core.check.config import CheckConfig
from natadv_core.check.outcomes import CLEAN, outcome_table
from natadv_core.check.regressions import regression_rules
from natadv_core.check.report import ModelReport, Rule, Sign
from natadv_core.check.report_file import read_report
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

    def _problem(self, text: str) -> str:
        return f"the baseline {self._path} {text}: {self.remedy}"

    def _mismatches(self, config: CheckConfig) -> Iterator[str]:
        old, plan = self._old, config.plan
        if old.verdict == "error":
            yield "is of a check that ended in an error"
        for key in _SAME:
            if (before := getattr(old.settings, key)) != getattr(plan, key):
                yield f"was made with `{key}={before}`"
        for name, ladder in plan.strengths.items():
            if (rungs := old.settings.strengths.get(name)) != ladder:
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

    def problems(self, signs: list[Sign], models: list[ModelReport]) -> Iterator[str]:
        """What cannot be compared. Any of it could hide a regression."""
        before, now = ({sign.key: sign for sign in side} for side in (self._old.signs, signs))
        if 2 * (paired := sum(sign.key in before for sign in signs)) <= len(signs):
            yield self._problem(
                f"has only {paired} of these {len(signs)} labelled images; make it again"
            )
        elif gone := [sign.id for key, sign in before.items() if key not in now]:
            yield self._problem(
                f"has {counted(len(gone), 'image')} now gone, changed or relabelled "
                f"({listed(gone)}); put them back, or make it again"
            )
        methods = {(t.attack, t.strength): t.method for t in self._old.models[0].tests}
        if changed := [
            t.attack for t in models[0].tests if t.method != methods[t.attack, t.strength]
        ]:
            names = ", ".join(dict.fromkeys(changed))
            yield self._problem(
                f"measured {names} by an older method; make it again, of its own model"
            )
        elif masks := [
            s.id for key, s in now.items() if key in before and s.mask != before[key].mask
        ]:
            yield self._problem(
                f"had other masks for {listed(masks)}; give those, or make it again"
            )

    def rules(self, signs: list[Sign], models: list[ModelReport]) -> Iterator[Rule]:
        """On the images that both have, in the tests that both measured alike."""
        for index, (model, counterpart) in enumerate(zip(models, self._counterparts, strict=True)):
            old = outcome_table(self._old.signs, counterpart).drop_duplicates(_PAIRED_BY)
            both = outcome_table(signs, index).merge(
                old[[*_PAIRED_BY, "typical", "alone"]], on=_PAIRED_BY, suffixes=("", "_before")
            )
            earlier = {test.attack: test.method for test in self._old.models[counterpart].tests}
            drawn = [t.attack for t in model.tests if t.method.draws == earlier[t.attack].draws]
            searched = [t.attack for t in model.tests if t.method == earlier[t.attack]]
            paired = {
                "typical": both.assign(new=both.typical, old=both.typical_before)[
                    both.attack.isin([CLEAN, *drawn])
                ],
                "worst": both.assign(new=both.alone, old=both.alone_before)[
                    both.attack.isin(searched)
                ],
            }
            if not both.empty:
                yield from regression_rules(model.name, paired, self._plan.budget)
