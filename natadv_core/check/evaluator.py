"""Evaluating one sign: random draws and searches, for each perturbation, strength and model."""

from contextlib import suppress
from dataclasses import replace

from natadv_core.attacks.instance import AttackInstance
from natadv_core.attacks.random_draw import Draw, random_draw
from natadv_core.attacks.runner import Runner
from natadv_core.check.config import CheckConfig
from natadv_core.check.findings import (
    FailingImage,
    Findings,
    unpacked,
)
from natadv_core.check.mask_audit import require_on_the_sign
from natadv_core.check.sign_evaluation import SignEvaluation
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import NoSignError
from natadv_core.legibility.measure import Legibility
from natadv_core.masks.masker import Masker
from natadv_core.models.classifier import Classifier
from natadv_core.models.defense import Defended
from natadv_core.models.detection.detector import Thresholds
from natadv_core.models.loading import as_scorer
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.registry import REGISTRY
from natadv_core.runtime.session import Runtime, Session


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

    def __call__(self, sample: Sample, earlier: list[FailingImage] | None = None) -> Findings:
        """`earlier` is what this very check found on the sign before. It spares the searches."""
        evaluation = SignEvaluation(sample, self.plan, self.classifiers, self.bare)
        masked = [name for name in self._ladders if not REGISTRY[name].whole_image]
        runnable = [name for name in self._ladders if name not in masked]
        if masked:
            if (supplied := self.masker.supplied(sample)) is not None and not sample.window:
                require_on_the_sign(sample.pixels, supplied, self.masker, evaluation.oracles[0])
            with suppress(NoSignError):
                sample, runnable = self.masker(sample)[0], list(self._ladders)
        for name in runnable:
            seeds = range(self.plan.seed, self.plan.seed + self.plan.draws)
            ladders = [self.ladder(sample, name, seed) for seed in seeds]
            for instances in zip(*ladders, strict=True):
                evaluation.add_draws(map(self.draw, instances))
            if earlier is None or not evaluation.replay(ladders[0], earlier):
                evaluation.search(ladders[0])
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
        row = unpacked(failure.parameters)
        facts: Record = {"queries": failure.queries}
        if failure.searched is not None:
            model = self.classifiers[failure.searched]
            facts |= {"status": "fooled", "search": "adaptive", "model": model.name}
            if failure.target is not None:
                facts["target"] = model.classes.names[model.classes.index(failure.target)]
        image = instance.renderer.render_one(row) if failure.applied else instance.sign.pixels
        return instance.result(image, row, facts)
