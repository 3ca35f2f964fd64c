"""Evaluating one sign: random draws and searches, for each perturbation, strength and model."""

from contextlib import suppress
from dataclasses import replace
from statistics import fmean

import msgspec
import numpy as np

from natadv_core.arrays import Floats
from natadv_core.attacks.attack import Attack
from natadv_core.attacks.chance import Draw, by_chance
from natadv_core.attacks.referee import Referee, Trial
from natadv_core.attacks.rules import Rules
from natadv_core.attacks.stage import Subject
from natadv_core.check.catalog import CATALOG
from natadv_core.check.config import CheckConfig
from natadv_core.check.findings import (
    DrawSummary,
    FailingImage,
    Finder,
    Findings,
    Prediction,
    packed,
    unpacked,
)
from natadv_core.check.mask_audit import require_on_the_sign
from natadv_core.choices import LEGIBLE
from natadv_core.classifiers.classifier import Classifier
from natadv_core.classifiers.outputs import is_saturated, require_repeatable
from natadv_core.classifiers.scorer import Scorer
from natadv_core.defenses.defense import Defended
from natadv_core.errors import InputError, NoSignError
from natadv_core.masks.masker import Masker
from natadv_core.measures.ssim import ssim
from natadv_core.perturbations.scene import Scene
from natadv_core.perturbations.shadow import Shadow
from natadv_core.perturbations.wear.generator import WearGenerator
from natadv_core.runtime import Runtime, Session
from natadv_core.sample import Record, Sample

_BISECTIONS = 5


class Evaluator:
    """A check's models and perturbations, loaded. Call it with a sign to get its findings.

    Models get one thread each, so that a result never depends on how the work is shared out.
    """

    def __init__(self, config: CheckConfig) -> None:
        runtime, self.plan = Runtime(config.device, threads=1), config.plan
        self.bare: list[Scorer] = [
            Classifier(Session(m.path, runtime), m.spec) for m in config.models
        ]
        self.classifiers = self.bare
        if config.defense is not None:
            cleanse = config.defense.load(runtime)
            self.classifiers = [Defended(classifier, cleanse) for classifier in self.bare]
        self.masker, generator = Masker(runtime), WearGenerator(runtime, config.generator)
        self._ladders = {
            name: [CATALOG[name].build(strength, generator) for strength in strengths]
            for name, strengths in config.plan.strengths.items()
        }

    def truths(self, sample: Sample) -> list[int]:
        if sample.label is None:
            raise InputError(
                "it has no label; sort the signs into folders by class, or use --label"
            )
        return [classifier.classes.index(sample.label) for classifier in self.classifiers]

    def __call__(self, sample: Sample) -> Findings:
        sign = _SignEvaluation(self, sample)
        masked = [name for name in self._ladders if not CATALOG[name].whole_image]
        runnable = [name for name in self._ladders if name not in masked]
        if masked:
            if (supplied := self.masker.supplied(sample)) is not None:
                require_on_the_sign(sample.pixels, supplied, self.masker, sign.oracles[0])
            with suppress(NoSignError):
                sample, runnable = self.masker(sample)[0], list(self._ladders)
        for name in runnable:
            sign.run(self.ladder(sample, name, self.plan.seed))
        return sign.findings()

    def ladder(self, sample: Sample, name: str, seed: int) -> list[Subject]:
        """The sign under one perturbation at each of its strengths, the lowest first."""
        whole = CATALOG[name].whole_image
        sample, scene = (sample, Scene.whole(sample.pixels)) if whole else self.masker.scene(sample)
        first = Subject(sample, scene, self._ladders[name][0], seed)
        return [first.under(perturbation) for perturbation in self._ladders[name]]

    def draw(self, subject: Subject) -> Draw:
        """Weather comes at its stated severity, legible or not, as it does on the road."""
        whole = CATALOG[subject.perturbation.name].whole_image
        return by_chance(subject, None if whole else self.plan.min_legibility)

    def rendered(self, sample: Sample, failure: FailingImage) -> Sample:
        """The failing image again, with the record of its attack."""
        ladder = self.ladder(sample, failure.attack, failure.seed)
        subject = ladder[self.plan.strengths[failure.attack].index(failure.strength)]
        row, facts = unpacked(failure.parameters), Record({"queries": failure.queries})
        if failure.searched is not None:
            model = self.classifiers[failure.searched]
            facts |= {"status": "fooled", "search": "adaptive", "model": model.name}
            if failure.target is not None:
                facts["target"] = model.classes.names[model.classes.index(failure.target)]
        image = subject.stage.render_one(row) if failure.applied else sample.pixels
        return subject.result(image, row, facts)


class _SignEvaluation:
    """The findings of one sign, as they are gathered."""

    def __init__(self, evaluator: Evaluator, sample: Sample) -> None:
        self._evaluator, self._plan = evaluator, evaluator.plan
        self._rules = Rules(self._plan.budget, self._plan.min_legibility or None)
        plain = Subject(sample, Scene.whole(sample.pixels), Shadow(0), 0)  # it is never painted
        self.oracles = [Referee(plain, model, Rules(None, None)) for model in evaluator.classifiers]
        """They give each model's verdict on finished images."""
        self._searched = [0] * len(self.oracles)  # queries, by model
        self._draws, self._failures = list[DrawSummary](), list[FailingImage]()

    def findings(self) -> Findings:
        return Findings(
            [oracle.goal.truth for oracle in self.oracles],
            [_prediction(oracle.clean) for oracle in self.oracles],
            [is_saturated(oracle.clean.scores) for oracle in self.oracles],
            [o.queries + spent for o, spent in zip(self.oracles, self._searched, strict=True)],
            self._draws,
            self._failures,
        )

    def run(self, ladder: list[Subject]) -> None:
        evaluator, first = self._evaluator, ladder[0]
        seeds = range(first.seed + 1, first.seed + self._plan.draws)
        others = (evaluator.ladder(first.sample, first.perturbation.name, seed) for seed in seeds)
        for subjects in zip(ladder, *others, strict=True):
            self._draw(subjects)
        for model, oracle in enumerate(self.oracles):
            if oracle.already_wrong:
                continue
            self._search(ladder, model, "search")
            if evaluator.classifiers is not evaluator.bare:
                self._search(ladder, model, "unaware search")
            for target in self._targets(model, first.perturbation.name):
                self._search(ladder, model, "targeted search", target)

    def _targets(self, model: int, attack: str) -> list[str]:
        """The classes that this sign may never be read as, and that the attack has not reached."""
        index, truth = (
            self._evaluator.classifiers[model].classes.index,
            self.oracles[model].goal.truth,
        )
        own = (f.misreadings.get(model) for f in self._failures if f.attack == attack)
        reached = {prediction.index for prediction in own if prediction}
        pairs = self._plan.targets
        return [
            read for label, read in pairs if index(label) == truth and index(read) not in reached
        ]

    def _draw(self, subjects: tuple[Subject, ...]) -> None:
        """One test's draws: the same strength under each seed."""
        first, floor = subjects[0], self._plan.min_legibility or LEGIBLE
        strengths, similarities, illegible = list[float](), list[float](), 0
        for subject in subjects:
            draw = self._evaluator.draw(subject)
            strengths.append(draw.strength)
            similarities = similarities or [round(ssim(subject.sample.pixels, draw.image), 4)]
            illegible += not draw.first_try or subject.scene.legibility(draw.image) < floor
            if failure := self._failure(subject, draw, "draw"):
                self._failures.append(failure)
        name, strength = first.perturbation.name, first.perturbation.strength
        self._draws.append(DrawSummary(name, strength, fmean(strengths), illegible, *similarities))

    def _search(
        self, ladder: list[Subject], model: int, kind: Finder, target: str | None = None
    ) -> None:
        """Up the strengths until one fools. An unaware search does not see the defense."""
        evaluator, name = self._evaluator, ladder[0].perturbation.name
        classifier = (evaluator.bare if kind == "unaware search" else evaluator.classifiers)[model]
        rules = replace(self._rules, target=target)
        for subject in ladder:
            outcome = Attack(classifier, rules, CATALOG[name].effort).run(subject)
            self._searched[model] += (queries := outcome.referee.queries)
            if kind != "unaware search":
                require_repeatable(
                    self.oracles[model].clean.scores, outcome.referee.clean.scores, classifier.name
                )
            row = outcome.final.parameters
            if row is None or not (outcome.final.fools or kind == "unaware search"):
                continue
            failure = self._failure(
                subject, Draw(outcome.image, row, subject.moves.strength(row)), kind
            )
            if failure and model in failure.misreadings:
                least = (
                    self._least(subject, row, model)
                    if name == "wear" and kind == "search"
                    else None
                )
                self._failures.append(
                    msgspec.structs.replace(
                        failure, searched=model, target=target, queries=queries, least=least
                    )
                )
                return

    def _failure(self, subject: Subject, draw: Draw, found_by: Finder) -> FailingImage | None:
        """Every model is shown the image. None if all read it correctly."""
        trials = enumerate(oracle.score(draw.image) for oracle in self.oracles)
        if not (misreadings := {model: _prediction(t) for model, t in trials if t.fools}):
            return None
        return FailingImage(
            subject.perturbation.name,
            subject.perturbation.strength,
            round(draw.strength, 4),
            found_by,
            subject.seed,
            packed(draw.parameters),
            round(subject.scene.legibility(draw.image), 4),
            round(ssim(subject.sample.pixels, draw.image), 4),
            misreadings,
        )

    def _least(self, subject: Subject, row: Floats, model: int) -> float:
        """The least strength at which the row still fools, by bisection."""
        oracle = Referee(
            subject, self._evaluator.classifiers[model], replace(self._rules, budget=None)
        )
        low, high = 0.0, 1.0
        for _ in range(_BISECTIONS):
            trial = oracle.judge(subject.moves.weaken(row, middle := (low + high) / 2))
            low, high = (low, middle) if trial and trial.fools else (middle, high)
        self._searched[model] += oracle.queries
        return round(high * subject.moves.strength(row), 4)


def _prediction(trial: Trial) -> Prediction:
    return Prediction(int(trial.scores.argmax()), round(float(np.exp(trial.scores.max())), 4))
