"""A whole check: from settings and signs to a report with a verdict. It fails closed."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from natadv_core.check.baseline import Baseline
from natadv_core.check.config import CheckConfig, Model
from natadv_core.check.evaluator import Evaluator
from natadv_core.check.executors import Executor
from natadv_core.check.failure_folder import FailureFolder
from natadv_core.check.failure_log import FailureLog
from natadv_core.check.gallery import Gallery
from natadv_core.check.pace import Pace
from natadv_core.check.problems import OUT_OF_TIME, mask_problems, model_problems
from natadv_core.check.remainder import Remainder
from natadv_core.check.report import FORMAT, EarlyStop, ModelReport, Report, Rule, Verdict
from natadv_core.check.reviewed import Dropped
from natadv_core.check.rules import Rules
from natadv_core.check.schedule import Schedule, Unchecked
from natadv_core.check.settings import Settings
from natadv_core.check.store import Store
from natadv_core.check.stream import Evaluated, Rejected, evaluate_all
from natadv_core.check.tally import Tally, in_order, sign_group, sign_key
from natadv_core.choices import Device
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.io.records import without_absolute_paths
from natadv_core.io.reviews import unreadable_fingerprints
from natadv_core.io.sources import Source
from natadv_core.masks.masker import Masker
from natadv_core.models.defense import Defense
from natadv_core.models.graph import model_path
from natadv_core.models.stated import spec_of
from natadv_core.runtime.session import HOST, Session
from natadv_core.text import counted

_LISTED = 50
_LOOK_AGAIN = 1.25  # fail-fast judges the rules whenever the signs have grown by this factor
_ENOUGH_FOR_A_PROBLEM = 30  # signs. With fewer, "near chance" may be bad luck.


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
        self._settings, self._masker = settings, Masker(mask)
        self._unreadable = unreadable_fingerprints(map(Path, settings.reviewed))
        self.config = config = _config(settings, flags, device)
        self.evaluator = Evaluator(config)
        named = zip(config.names, self.evaluator.classifiers, strict=True)
        self._rules = [Rules(settings, name, classifier.classes) for name, classifier in named]
        self.baseline = (
            Baseline(Path(settings.baseline), config, remake) if settings.baseline else None
        )
        self._tally = Tally(config, self.evaluator.classifiers)
        self._log = FailureLog(self.evaluator, config.names, self._rules)
        self._rejected, self._waiting = dict[int, str](), dict[int, Unchecked]()
        self._dropped, self._next_look, self._failed_fast = 0, 1.0, False
        self.gallery = Gallery(self.evaluator, self._prepared)
        self.pace = Pace(config.plan, self.evaluator.classifiers)

    def run(
        self,
        sources: Iterable[Source],
        executor: Executor,
        store: Path | None = None,
        folder: FailureFolder | None = None,
        deadline: float | None = None,
    ) -> Iterator[Rejected]:
        """It yields the inputs that are unusable. The `deadline` is on the monotonic clock."""
        kept = None if store is None else Store(store, self.config)
        in_turn: Iterable[tuple[int, Source]] = enumerate(sources)
        if deadline is not None or self._settings.fail_fast:
            schedule = Schedule(sources)
            self._waiting, halfway = (
                schedule.waiting,
                deadline and (time.monotonic() + deadline) / 2,
            )
            yield from map(self._reject, schedule.survey(self._described, halfway))
            in_turn = schedule.in_turn()
        self.pace.start(executor.workers())
        earlier = self.baseline.earlier if self.baseline else lambda _: None
        for result in evaluate_all(in_turn, self._prepared, executor, kept, earlier, deadline):
            if isinstance(result, Rejected):
                yield self._reject(result)
            elif self._add(result, folder) and self._settings.fail_fast:
                self._failed_fast = self._has_certainly_failed()
                if self._failed_fast:
                    return

    def _prepared(self, sample: Sample) -> Sample:
        self.evaluator.truths(sample)
        self._masker.require_crop(sample)
        self.pace.measure(sample)
        return replace(sample, mask=self._masker.supplied(sample), original=None)

    def _described(self, sample: Sample) -> Unchecked:
        truths = tuple(self.evaluator.truths(self._prepared(sample)))
        return Unchecked(sign_key(sample), sign_group(sample), truths)

    def _reject(self, bad: Rejected) -> Rejected:
        self._waiting.pop(bad.position, None)
        self._rejected[bad.position] = f"{without_absolute_paths(bad.name)}: {bad.error}"
        self.pace.add(timed=False)
        return bad

    def _add(self, result: Evaluated, folder: FailureFolder | None) -> bool:
        """Whether the rules are due to be judged. That is too slow to do after every sign."""
        dropped = Dropped.of(result.sample, result.findings, self._unreadable, self.evaluator)
        self._dropped += dropped.count(result.findings)
        self._waiting.pop(result.position, None)
        self._tally.add(result.position, result.sample, result.findings, dropped)
        self.gallery.add(result, failures := self._log.add(result, dropped, folder))
        self.pace.add(timed=not result.resumed)
        if due := bool(failures) and len(self._tally) >= self._next_look:
            self._next_look = _LOOK_AGAIN * len(self._tally)
        return due or any(failure.critical for failure, _ in failures)

    def _has_certainly_failed(self) -> bool:
        rules, problems = self._judge(self._tally.models(), certain=True)
        trusted = not problems or len(self._tally) >= _ENOUGH_FOR_A_PROBLEM
        return trusted and any(rule.failed for rule in rules)

    def _judge(self, models: list[ModelReport], *, certain: bool) -> tuple[list[Rule], list[str]]:
        """The rules, and every reason not to trust them."""
        tally, rules, problems = self._tally, list[Rule](), list[str]()
        signs, waiting, regressions = tally.signs, in_order(self._waiting), list[Rule]()
        for index, (model, own) in enumerate(zip(models, self._rules, strict=True)):
            rest = Remainder(signs, waiting, index, certain=certain)
            rules += own.judge(
                model, [f for f in self._log.failures if f.model == model.name], rest
            )
            regressions += self.baseline.rules(index, model, rest) if self.baseline else []
            problems += model_problems(
                model,
                tally.by_model[index],
                self.evaluator.classifiers[index],
                judges_searches=self._settings.judges_searches,
            )
            problems += own.problems(model, rest)
        problems += mask_problems(tally.unmasked, len(signs), len(waiting))
        problems += self.baseline.problems(signs, models, waiting) if self.baseline else []
        return rules + regressions, list(dict.fromkeys(problems))

    def report(self, left_out: Mapping[str, int] = {}) -> tuple[Report, list[str]]:
        """The report, and those of its problems that `run` has not yielded."""
        tally, models, waiting = self._tally, self._tally.models(), len(self._waiting)
        stopped = EarlyStop("fail-fast" if self._failed_fast else "time", waiting)
        rules, problems = self._judge(models, certain=self._failed_fast) if models else ([], [])
        failed, undecided = any(r.failed for r in rules), sum(not r.decided for r in rules)
        if not models:
            problems = [
                f"{OUT_OF_TIME} before any image was done; raise `time=`"
                if waiting
                else "no image could be checked"
            ]
        elif undecided and not failed:
            problems.append(
                f"{OUT_OF_TIME} with {counted(undecided, 'rule')} undecided; raise `time=`, or "
                "resume with `out=`"
            )
        rejected = in_order(self._rejected)
        unlisted = len(rejected) - _LISTED
        listed = problems + rejected[:_LISTED] + [f"and {unlisted} more"] * (unlisted > 0)
        verdict: Verdict = "fail" if failed else "pass" if rules else "measured"
        report = Report(
            FORMAT,
            version("natadv"),
            tally.coverage(),
            "error" if listed else verdict,
            listed,
            rules,
            len(tally),
            len({sign.group for sign in tally.signs}),
            tally.unmasked,
            self.config.plan,
            self.config.generator_fingerprint,
            models,
            tally.transfer(),
            self._log.failures,
            tally.signs,
            self.config.defense.name if self.config.defense else None,
            {cause: count for cause, count in left_out.items() if count},
            self._dropped if self._settings.reviewed else None,
            stopped if waiting else None,
            self.config.fingerprint,
        )
        return report, problems


def _config(settings: Settings, flags: Mapping[str, Any], device: Device) -> CheckConfig:
    plan = settings.plan()
    if not settings.model or len(set(settings.model)) < len(settings.model):
        raise InputError("name each model once, and one at least")
    models = [_model(given, flags) for given in settings.model]
    reader = None if settings.then is None else _model(settings.then, {})
    generator = None if settings.generator is None else Path(settings.generator)
    defense = None if settings.defense is None else Defense.named(settings.defense)
    return CheckConfig(plan, models, generator, device, defense, reader)


def _model(given: str, flags: Mapping[str, Any]) -> Model:
    session = Session(model_path(given), HOST)
    return Model(given, session.path, spec_of(session, flags))
