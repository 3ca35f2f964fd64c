"""A whole check: from settings and signs to a report with a verdict. It fails closed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from natadv_core.campaigns.baseline import Baseline
from natadv_core.campaigns.campaign import Examined, examine_all
from natadv_core.campaigns.examiner import Examiner
from natadv_core.campaigns.gate import accuracy_rules
from natadv_core.campaigns.kit import Kit, Model, fingerprint
from natadv_core.campaigns.report import FORMAT, Report, Verdict
from natadv_core.campaigns.settings import Settings
from natadv_core.campaigns.store import Store
from natadv_core.campaigns.tally import Tally
from natadv_core.campaigns.workers import Workers
from natadv_core.choices import Device
from natadv_core.classifiers.graph import model_path
from natadv_core.classifiers.spec import resolve_spec
from natadv_core.defenses.defense import Defense
from natadv_core.errors import InputError
from natadv_core.masks.masker import Masker
from natadv_core.model_files import model_hash
from natadv_core.runtime import Runtime, Session
from natadv_core.sample import Sample
from natadv_core.streams.sources import Source

_LISTED = 50
_MOST_UNMASKED = 0.05


class Check:
    """`flags` override keys of every model's spec."""

    def __init__(
        self, settings: Settings, flags: Mapping[str, Any], device: Device, mask: Path | None
    ) -> None:
        self._settings, plan = settings, settings.plan()
        if not settings.model or len(set(settings.model)) < len(settings.model):
            raise InputError("name each model once, and one at least")
        models = [_model(given, flags) for given in settings.model]
        generator = None if settings.generator is None else Path(settings.generator)
        defense = None if settings.defense is None else Defense.named(settings.defense)
        self.kit = Kit(plan, models, generator, device, defense)
        self.examiner = Examiner(self.kit)
        self._generator = fingerprint(model_hash(generator)) if generator else None
        self._baseline = None
        if settings.baseline is not None:
            self._baseline = Baseline(
                Path(settings.baseline), plan, self._generator, self.kit.names
            )
        self._masker = mask and Masker(Runtime(device), mask)
        self._tally, self._rejected = Tally(self.kit, self.examiner.classifiers), list[str]()

    def run(
        self, sources: Iterable[Source], workers: Workers, folder: Path | None
    ) -> Iterator[Examined | tuple[str, InputError]]:
        store = None if folder is None else Store(folder, self.kit)
        for result in examine_all(sources, self._prepared, workers, store):
            if isinstance(result, Examined):
                self._tally.add(result.sample, result.finding)
            else:
                self._rejected.append("{}: {}".format(*result))
            yield result

    def _prepared(self, sample: Sample) -> Sample:
        self.examiner.truths(sample)
        return replace(self._masker(sample)[0] if self._masker else sample, original=None)

    def report(self) -> tuple[Report, list[str]]:
        """The report, and those of its problems that `run` has not yielded."""
        tally, models = self._tally, self._tally.models()
        problems = tally.near_chance() if models else ["no image could be checked"]
        if len(tally.unmasked) > _MOST_UNMASKED * len(tally.signs):
            problems.append(
                f"no sign found in {len(tally.unmasked)} of {len(tally.signs)} images, such as "
                f"{tally.unmasked[0]}; crop them to their signs, or give masks with --mask"
            )
        rules = [rule for model in models for rule in accuracy_rules(model, self._settings)]
        try:
            rules += self._baseline.rules(tally.signs) if self._baseline and models else []
        except InputError as error:
            problems.append(str(error))
        unlisted = len(self._rejected) - _LISTED
        listed = problems + self._rejected[:_LISTED] + [f"and {unlisted} more"] * (unlisted > 0)
        verdict: Verdict = "pass" if all(rule.passed for rule in rules) else "fail"
        report = Report(
            FORMAT,
            version("natadv"),
            "error" if listed else verdict,
            listed,
            rules,
            len(tally.signs),
            len({sign.group for sign in tally.signs}),
            tally.unmasked,
            self.kit.plan,
            self._generator,
            models,
            tally.transfer(),
            tally.signs,
            self.kit.defense.name if self.kit.defense else None,
        )
        return report, problems


def _model(given: str, flags: Mapping[str, Any]) -> Model:
    session = Session(model_path(given), Runtime("cpu", threads=1))
    return Model(given, session.path, resolve_spec(session.path, session.metadata, flags))
