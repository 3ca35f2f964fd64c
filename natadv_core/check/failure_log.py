"""Naming each failure of a check, for its report, its gallery and its folder of images."""

from itertools import chain

import msgspec

from natadv_core.check.evaluator import Evaluator
from natadv_core.check.failure_folder import FailureFolder
from natadv_core.check.findings import FailingImage, Findings
from natadv_core.check.report import Failure
from natadv_core.check.reviewed import Dropped
from natadv_core.check.rules import Rules
from natadv_core.check.stream import Evaluated
from natadv_core.check.tally import in_order, sign_key
from natadv_core.data.sample import Sample
from natadv_core.io.records import without_absolute_paths


class FailureLog:
    """The clear failures that reviewers have not dropped. There is a name and rules per model."""

    def __init__(self, evaluator: Evaluator, names: list[str], rules: list[Rules]) -> None:
        self._evaluator, self._names, self._rules = evaluator, names, rules
        self._by_position = dict[int, list[Failure]]()

    @property
    def failures(self) -> list[Failure]:
        return list(chain.from_iterable(in_order(self._by_position)))

    def add(
        self, result: Evaluated, dropped: Dropped, folder: FailureFolder | None
    ) -> list[tuple[Failure, FailingImage | None]]:
        """One sign's failures, each with its image. None stands for the clean one."""
        sample, key = result.sample, sign_key(result.sample)
        findings, failures = dropped.taken_from(result.findings), []
        for model, classifier in enumerate(self._evaluator.classifiers):
            if folder:
                folder.clear(key, self._names[model])
            clean = [None] * (findings.already_wrong[model] and not dropped.clean)
            for image in (*clean, *(f for f in findings.failures if model in f.misreadings)):
                failure = self._failure(sample, findings, model, image)
                if folder:
                    shown = sample if image is None else self._evaluator.rendered(sample, image)
                    file = folder.write(classifier.classify(shown), failure, key)
                    failure = msgspec.structs.replace(failure, file=file)
                failures.append((failure, image))
        self._by_position[result.position] = [failure for failure, _ in failures]
        return failures

    def _failure(
        self, sample: Sample, findings: Findings, model: int, image: FailingImage | None
    ) -> Failure:
        classifier, truth = self._evaluator.classifiers[model], findings.truths[model]
        read = findings.clean[model] if image is None else image.misreadings[model]
        failure = Failure(
            without_absolute_paths(sample.id),
            self._names[model],
            classifier.classes.names[truth],
            outcome := classifier.outcome(truth, read.index),
            None if outcome == "missed" else classifier.classes.names[read.index],
            None if outcome == "missed" else read.confidence,
            critical=self._rules[model].is_critical(truth, read.index),
            found_by="clean" if image is None else image.found_by,
            box=sample.window and sample.box,
        )
        if image is None:
            return failure
        shared = ("attack", "strength", "applied", "seed", "legibility", "ssim")
        found_on = None if image.searched is None else self._names[image.searched]
        return msgspec.structs.replace(
            failure, found_on=found_on, **{n: getattr(image, n) for n in shared}
        )
