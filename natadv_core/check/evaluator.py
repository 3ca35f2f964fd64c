"""Evaluating one sign: random draws and searches, for each perturbation, strength and model."""

import hashlib
import math
from contextlib import suppress
from dataclasses import replace
from statistics import fmean

import msgspec

from natadv_core.arrays import Floats
from natadv_core.attacks.constraints import Constraints
from natadv_core.attacks.instance import AttackInstance
from natadv_core.attacks.oracle import NO_DOUBT, ImageOracle, Oracle, Trial
from natadv_core.attacks.random_draw import Draw, random_draw
from natadv_core.attacks.runner import Runner, adaptive_attack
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
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import NoSignError
from natadv_core.legibility.measure import Legibility
from natadv_core.masks.masker import Masker
from natadv_core.metrics.ssim import ssim
from natadv_core.models.classifier import Classifier
from natadv_core.models.defense import Defended
from natadv_core.models.detection.detector import Thresholds
from natadv_core.models.loading import as_scorer
from natadv_core.models.outputs import is_saturated, require_repeatable
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.registry import REGISTRY
from natadv_core.runtime.session import Runtime, Session

_BISECTIONS = 5


class Evaluator:
    """A check's models and perturbations, loaded. Call it with a sign to get its findings.

    Models get one thread each, so that a result never depends on how the work is shared out.
    """

    def __init__(self, config: CheckConfig) -> None:
        runtime, self.plan = Runtime(config.device, threads=1), config.plan
        reader = None
        if config.reader is not None:
            reader = Classifier(Session(config.reader.path, runtime), config.reader.spec)
        thresholds = Thresholds.given(self.plan.confidence, self.plan.iou)
        self.bare = [
            as_scorer(Session(m.path, runtime), m.spec, reader, thresholds) for m in config.models
        ]
        self.classifiers = self.bare
        if config.defense is not None:
            defend = config.defense.load(runtime)
            self.classifiers = [Defended(classifier, defend) for classifier in self.bare]
        self.masker, generator = Masker(), WearGenerator(runtime, config.generator)
        self._legibility = Legibility(self.plan.min_legibility)
        self._ladders = {
            name: [REGISTRY[name].build(strength, generator) for strength in strengths]
            for name, strengths in config.plan.strengths.items()
        }

    def truths(self, sample: Sample) -> list[int]:
        label = sample.labelled().label or ""
        return [classifier.classes.index(label) for classifier in self.classifiers]

    def __call__(self, sample: Sample) -> Findings:
        evaluation = _SignEvaluation(self, sample)
        masked = [name for name in self._ladders if not REGISTRY[name].whole_image]
        runnable = [name for name in self._ladders if name not in masked]
        if masked:
            if (supplied := self.masker.supplied(sample)) is not None and not sample.window:
                require_on_the_sign(sample.pixels, supplied, self.masker, evaluation.oracles[0])
            with suppress(NoSignError):
                sample, runnable = self.masker(sample)[0], list(self._ladders)
        for name in runnable:
            evaluation.run(self.ladder(sample, name, self.plan.seed))
        return evaluation.findings()

    def ladder(self, sample: Sample, name: str, seed: int) -> list[AttackInstance]:
        """The sign under one perturbation at each of its strengths, the lowest first."""
        first = Runner(self._ladders[name][0], self.masker, self._legibility, seed).instance(sample)
        return [first.under(perturbation) for perturbation in self._ladders[name]]

    def draw(self, instance: AttackInstance) -> Draw:
        """Weather comes at its stated severity, legible or not, as it does on the road."""
        if REGISTRY[instance.perturbation.name].whole_image:
            instance = replace(instance, legibility=replace(self._legibility, floor=None))
        return random_draw(instance)

    def rendered(self, sample: Sample, failure: FailingImage) -> Sample:
        """The failing image again, with the record of its attack."""
        ladder = self.ladder(sample, failure.attack, failure.seed)
        instance = ladder[self.plan.strengths[failure.attack].index(failure.strength)]
        row, facts = unpacked(failure.parameters), Record({"queries": failure.queries})
        if failure.searched is not None:
            model = self.classifiers[failure.searched]
            facts |= {"status": "fooled", "search": "adaptive", "model": model.name}
            if failure.target is not None:
                facts["target"] = model.classes.names[model.classes.index(failure.target)]
        image = instance.renderer.render_one(row) if failure.applied else instance.sign.pixels
        return instance.result(image, row, facts)


class _SignEvaluation:
    """The findings of one sign, as they are gathered."""

    def __init__(self, evaluator: Evaluator, sample: Sample) -> None:
        self._evaluator, self._plan = evaluator, evaluator.plan
        self.oracles = [ImageOracle(sample, model) for model in evaluator.classifiers]
        """They give each model's verdict on finished images."""
        self._searched = [0] * len(self.oracles)  # queries, by model
        self._draws, self._failures = list[DrawSummary](), list[FailingImage]()
        self._verdicts = dict[tuple[bytes, bool], list[Trial]]()
        self._judged = self._plan.min_legibility > 0

    def findings(self) -> Findings:
        return Findings(
            [oracle.goal.truth for oracle in self.oracles],
            [self._prediction(model, oracle.clean) for model, oracle in enumerate(self.oracles)],
            [oracle.already_wrong for oracle in self.oracles],
            [is_saturated(oracle.clean.scores) for oracle in self.oracles],
            [o.queries + spent for o, spent in zip(self.oracles, self._searched, strict=True)],
            self._draws,
            self._failures,
        )

    def run(self, ladder: list[AttackInstance]) -> None:
        evaluator, first = self._evaluator, ladder[0]
        seeds = range(first.seed + 1, first.seed + self._plan.draws)
        others = (evaluator.ladder(first.sample, first.perturbation.name, seed) for seed in seeds)
        for instances in zip(ladder, *others, strict=True):
            self._draw(instances)
        for model, oracle in enumerate(self.oracles):
            if oracle.already_wrong or first.sign.focus is not None:  # weather on a whole frame
                continue
            self._search(self._undecided(ladder, model), model, "search")
            if evaluator.classifiers is not evaluator.bare:
                self._search(ladder, model, "unaware search")
            for target in self._targets(model, first.perturbation.name):
                self._search(ladder, model, "targeted search", target)

    def _undecided(self, ladder: list[AttackInstance], model: int) -> list[AttackInstance]:
        """The strengths under the mildest at which a random draw has already failed."""
        name = ladder[0].perturbation.name
        drawn = (f for f in self._failures if f.attack == name and f.found_by == "draw")
        failed = min((f.strength for f in drawn if model in f.misreadings), default=math.inf)
        return [instance for instance in ladder if instance.perturbation.strength < failed]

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

    def _draw(self, instances: tuple[AttackInstance, ...]) -> None:
        """One test's draws: the same strength under each seed."""
        first, floor = instances[0], self._plan.min_legibility or LEGIBLE
        strengths, similarities, illegible = list[float](), list[float](), 0
        for instance in instances:
            draw = self._evaluator.draw(instance)
            strengths.append(draw.strength)
            similarities = similarities or [round(_similarity(draw), 4)]
            illegible += not draw.first_try or instance.renderer.legibility(draw.image) < floor
            if failure := self._failure(draw, "draw"):
                self._failures.append(failure)
        name, strength = first.perturbation.name, first.perturbation.strength
        self._draws.append(DrawSummary(name, strength, fmean(strengths), illegible, *similarities))

    def _search(
        self, ladder: list[AttackInstance], model: int, kind: Finder, target: str | None = None
    ) -> None:
        """Down the strengths, while the sign is fooled. Only the mildest failure is kept.

        An unaware search does not see the defense, so it tries every strength.
        """
        if not ladder:
            return
        evaluator, name = self._evaluator, ladder[0].perturbation.name
        unaware = kind == "unaware search"
        classifier = (evaluator.bare if unaware else evaluator.classifiers)[model]
        constraints = Constraints(self._plan.budget, target=target, judged=self._judged)
        attack = adaptive_attack(name, classifier, constraints)
        found: tuple[Draw, int] | None = None
        doubtful: tuple[Draw, int] | None = None
        for instance in reversed(ladder):
            start = found and _within(instance, found[0])
            outcome = attack.run(instance, start)
            oracle, row = outcome.oracle, outcome.final.parameters
            self._searched[model] += oracle.queries
            if not unaware:
                require_repeatable(
                    self.oracles[model].clean.scores, oracle.clean.scores, classifier.name
                )
            if row is not None:
                draw = Draw(instance, outcome.image, row, instance.space.strength(row))
                verdict = self._trials(draw, kind)[model] if unaware else outcome.final
                found = (draw, oracle.queries) if verdict.fools else found
                doubtful = (draw, oracle.queries) if verdict.doubtful else doubtful
            if not (unaware or outcome.final.fools or outcome.cramped):
                break
        for draw, queries in filter(None, (found, doubtful)):
            if failure := self._failure(draw, kind):
                bisected = name == "wear" and kind == "search" and model in failure.misreadings
                least = self._least(draw.instance, draw.parameters, model) if bisected else None
                self._failures.append(
                    msgspec.structs.replace(
                        failure, searched=model, target=target, queries=queries, least=least
                    )
                )

    def _trials(self, draw: Draw, found_by: Finder) -> list[Trial]:
        """Each model's verdict. An image that comes twice, as blur does, is scored once.

        Weather as it comes is not judged: the model has to drive in it.
        """
        instance = draw.instance
        as_it_comes = found_by == "draw" and REGISTRY[instance.perturbation.name].whole_image
        judged = self._judged and not as_it_comes
        if (key := (hashlib.sha1(draw.image.tobytes()).digest(), judged)) not in self._verdicts:
            frame = instance.sample.pasted(draw.image)
            doubts = instance.renderer.judge([draw.image])[0] if judged else NO_DOUBT
            self._verdicts[key] = [o.score(frame, doubts).without_image() for o in self.oracles]
        return self._verdicts[key]

    def _failure(self, draw: Draw, found_by: Finder) -> FailingImage | None:
        """Every model is shown the image. None if all read it correctly."""
        instance, trials = draw.instance, list(enumerate(self._trials(draw, found_by)))
        misreadings = {model: self._prediction(model, t) for model, t in trials if t.fools}
        doubts = {model: self._prediction(model, t) for model, t in trials if t.doubtful}
        if not (misreadings or doubts):
            return None
        return FailingImage(
            instance.perturbation.name,
            instance.perturbation.strength,
            round(draw.strength, 4),
            found_by,
            instance.seed,
            packed(draw.parameters),
            round(instance.renderer.legibility(draw.image), 4),
            round(_similarity(draw), 4),
            misreadings,
            doubts=doubts,
        )

    def _least(self, instance: AttackInstance, row: Floats, model: int) -> float:
        """The least strength at which the row still fools, by bisection."""
        unlimited = Constraints(budget=None, judged=self._judged)
        oracle = Oracle(instance, self._evaluator.classifiers[model], unlimited)
        low, high = 0.0, 1.0
        for _ in range(_BISECTIONS):
            trial = oracle.verdict(instance.space.weaken(row, middle := (low + high) / 2))
            low, high = (low, middle) if trial and trial.fools else (middle, high)
        self._searched[model] += oracle.queries
        return round(high * instance.space.strength(row), 4)

    def _prediction(self, model: int, trial: Trial) -> Prediction:
        confidence = self._evaluator.classifiers[model].confidence(trial.scores.max())
        return Prediction(int(trial.scores.argmax()), round(confidence, 4))


def _within(instance: AttackInstance, stronger: Draw) -> Floats | None:
    """The row of a stronger failure, weakened to this strength, if it can be."""
    space, most = instance.space, instance.perturbation.strength
    row = space.weaken(stronger.parameters, min(1, 0.999999 * most / stronger.strength))
    return row if space.strength(row) <= most else None


def _similarity(draw: Draw) -> float:
    """Of the sign's window, even where the whole frame has changed."""
    sample = draw.instance.sample
    return ssim(
        sample.pixels[sample.window or ...], sample.pasted(draw.image)[sample.window or ...]
    )
