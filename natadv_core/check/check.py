"""A whole check: from settings and signs to a report with a verdict. It fails closed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from natadv_core.check.baseline import Baseline
from natadv_core.check.config import CheckConfig, Model
from natadv_core.check.evaluator import Evaluator
from natadv_core.check.executors import Executor
from natadv_core.check.failure_folder import FailureFolder
from natadv_core.check.findings import FailingImage, Findings
from natadv_core.check.gallery import Gallery
from natadv_core.check.report import FORMAT, Failure, ModelReport, Report, Rule, Verdict
from natadv_core.check.rules import Rules
from natadv_core.check.settings import Settings
from natadv_core.check.store import Store
from natadv_core.check.stream import Evaluated, evaluate_all
from natadv_core.check.tally import Tally, sign_key
from natadv_core.choices import Device
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.io.records import without_absolute_paths
from natadv_core.io.sources import Source
from natadv_core.masks.masker import Masker
from natadv_core.models.defense import Defense
from natadv_core.models.graph import model_path
from natadv_core.models.spec import resolve_spec
from natadv_core.runtime.session import HOST, Session

_LISTED = 50
_MOST_UNMASKED = 0.05


class Check:
    """One run of a check.

    `flags` override keys of every model's spec. `remake` words the command that makes a baseline.
    """

    def __init__(
        self,
        settings: Settings,
        flags: Mapping[str, Any],
        device: Device,
        mask: Path | None = None,
        remake: Callable[[list[str]], str] = " ".join,
    ) -> None:
        self._settings, plan = settings, settings.plan()
        if not settings.model or len(set(settings.model)) < len(settings.model):
            raise InputError("name each model once, and one at least")
        models = [_model(given, flags) for given in settings.model]
        reader = None if settings.then is None else _model(settings.then, {})
        generator = None if settings.generator is None else Path(settings.generator)
        defense = None if settings.defense is None else Defense.named(settings.defense)
        self.config = config = CheckConfig(plan, models, generator, device, defense, reader)
        self.evaluator = Evaluator(config)
        named = zip(config.names, self.evaluator.classifiers, strict=True)
        self._rules = [Rules(settings, name, classifier.classes) for name, classifier in named]
        self.baseline = (
            Baseline(Path(settings.baseline), config, remake) if settings.baseline else None
        )
        self._masker, self._tally = (
            Masker(mask),
            Tally(config, self.evaluator.classifiers),
        )
        self._failures, self._rejected = list[Failure](), list[str]()
        self.gallery = Gallery(self.evaluator, self._prepared)

    def run(
        self,
        sources: Iterable[Source],
        executor: Executor,
        store: Path | None = None,
        folder: FailureFolder | None = None,
    ) -> Iterator[tuple[str, InputError] | None]:
        """Yields once an input: its name and its fault, if it was unusable."""
        kept = None if store is None else Store(store, self.config)
        for result in evaluate_all(sources, self._prepared, executor, kept):
            if isinstance(result, Evaluated):
                self._add(result, folder)
                yield None
            else:
                self._rejected.append(f"{without_absolute_paths(result[0])}: {result[1]}")
                yield result

    def _prepared(self, sample: Sample) -> Sample:
        self.evaluator.truths(sample)
        self._masker.require_crop(sample)
        return replace(sample, mask=self._masker.supplied(sample), original=None)

    def _add(self, result: Evaluated, folder: FailureFolder | None) -> None:
        sample, findings, key = result.sample, result.findings, sign_key(result.sample)
        self._tally.add(sample, findings)
        failures = []
        for model, classifier in enumerate(self.evaluator.classifiers):
            if folder:
                folder.clear(key, self.config.names[model])
            clean = [None] * findings.already_wrong[model]
            for image in (*clean, *(f for f in findings.failures if model in f.misreadings)):
                failure = self._failure(sample, findings, model, image)
                if folder:
                    shown = sample if image is None else self.evaluator.rendered(sample, image)
                    file = folder.write(classifier.classify(shown), failure, key)
                    failure = msgspec.structs.replace(failure, file=file)
                failures.append((failure, image))
        self._failures += [failure for failure, _ in failures]
        self.gallery.add(result, failures)

    def _failure(
        self, sample: Sample, findings: Findings, model: int, image: FailingImage | None
    ) -> Failure:
        """Without an `image`, it is the clean one."""
        models, names = self.config.names, self.evaluator.classifiers[model].classes.names
        truth = findings.truths[model]
        read = findings.clean[model] if image is None else image.misreadings[model]
        failure = Failure(
            without_absolute_paths(sample.id),
            models[model],
            names[truth],
            outcome := self.evaluator.classifiers[model].outcome(truth, read.index),
            None if outcome == "missed" else names[read.index],
            None if outcome == "missed" else read.confidence,
            critical=self._rules[model].is_critical(truth, read.index),
            found_by="clean" if image is None else image.found_by,
            box=sample.window and sample.box,
        )
        if image is None:
            return failure
        shared = ("attack", "strength", "applied", "seed", "legibility", "ssim")
        found_on = None if image.searched is None else models[image.searched]
        return msgspec.structs.replace(
            failure, found_on=found_on, **{n: getattr(image, n) for n in shared}
        )

    def report(self, left_out: Mapping[str, int] = {}) -> tuple[Report, list[str]]:
        """The report, and those of its problems that `run` has not yielded."""
        tally, models, rules = self._tally, self._tally.models(), list[Rule]()
        problems = (
            list(dict.fromkeys(self._problems(models))) if models else ["no image could be checked"]
        )
        for model, own in zip(models, self._rules, strict=False):
            rules += own.judge(model, [f for f in self._failures if f.model == model.name])
        rules += self.baseline.rules(tally.signs, models) if self.baseline and models else []
        unlisted = len(self._rejected) - _LISTED
        listed = problems + self._rejected[:_LISTED] + [f"and {unlisted} more"] * (unlisted > 0)
        verdict: Verdict = "pass" if all(rule.passed for rule in rules) else "fail"
        report = Report(
            FORMAT,
            version("natadv"),
            tally.coverage(),
            "error" if listed else verdict if rules else "measured",
            listed,
            rules,
            len(tally.signs),
            len({sign.group for sign in tally.signs}),
            tally.unmasked,
            self.config.plan,
            self.config.generator_fingerprint,
            models,
            tally.transfer(),
            self._failures,
            tally.signs,
            self.config.defense.name if self.config.defense else None,
            {cause: count for cause, count in left_out.items() if count},
        )
        return report, problems

    def _problems(self, models: list[ModelReport]) -> Iterator[str]:
        """Every reason not to trust the figures, or the rules that rest on them."""
        tally = self._tally
        for index, model in enumerate(models):
            own, clean = tally.by_model[index], model.clean
            chance = 1 / len(self.evaluator.classifiers[index].classes.names)
            constant = len(own.clean_readings) == 1 < len(own.truths)
            unproven = clean.interval[0] <= chance and clean.accuracy < 0.75
            if constant or unproven or clean.accuracy <= chance + 0.1 * (1 - chance):
                yield (
                    f"{model.name} reads {clean.correct} of {clean.total} clean signs, which is "
                    "near chance; check the labels, and the preprocessing with `natadv spec`"
                )
            if 2 * own.saturated > clean.total and self._settings.judges_searches:
                yield (
                    f"{model.name} gives only 0 and 1, so a search has nothing to follow and its "
                    "worst case would flatter; export it with its logits"
                )
            yield from self._rules[index].undecided(model)
        if len(tally.unmasked) > _MOST_UNMASKED * len(tally.signs):
            yield (
                f"no sign found in {len(tally.unmasked)} of {len(tally.signs)} images, such as "
                f"{tally.unmasked[0]}; crop them to their signs, or give masks with `mask=`"
            )
        yield from self.baseline.problems(tally.signs, models) if self.baseline else ()


def _model(given: str, flags: Mapping[str, Any]) -> Model:
    session = Session(model_path(given), HOST)
    return Model(given, session.path, resolve_spec(session.path, session.metadata, flags))
