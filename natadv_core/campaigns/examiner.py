"""Examining one sign: random draws and searches, for each perturbation, strength and model."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.attack import Attack, Outcome
from natadv_core.attacks.chance import by_chance
from natadv_core.attacks.rules import Rules
from natadv_core.attacks.stage import Subject
from natadv_core.campaigns.catalog import CATALOG
from natadv_core.campaigns.findings import UNREAD, Failure, Finding, Ordeal, Reading
from natadv_core.campaigns.kit import Kit
from natadv_core.classifiers.classifier import Classifier
from natadv_core.classifiers.scorer import Scorer
from natadv_core.defenses.defense import Defended
from natadv_core.errors import InputError, NoSignError
from natadv_core.masks.masker import Masker
from natadv_core.measures.ssim import ssim
from natadv_core.perturbations.scene import Scene
from natadv_core.perturbations.wear.generator import WearGenerator
from natadv_core.runtime import Runtime, Session
from natadv_core.sample import Sample

_BISECTIONS = 5


class Examiner:
    """Models get one thread each, so that a result never depends on how the work is shared out."""

    def __init__(self, kit: Kit) -> None:
        runtime, self._plan = Runtime(kit.device, threads=1), kit.plan
        self._bare: list[Scorer] = [
            Classifier(Session(m.path, runtime), m.spec) for m in kit.models
        ]
        self.classifiers = self._bare
        if kit.defense is not None:
            cleanse = kit.defense.load(runtime)
            self.classifiers = [Defended(classifier, cleanse) for classifier in self._bare]
        self._rules = Rules(kit.plan.budget, kit.plan.min_legibility or None)
        self._masker, generator = Masker(runtime), WearGenerator(runtime, kit.generator)
        self._ladders = {
            name: [CATALOG[name].build(strength, generator) for strength in strengths]
            for name, strengths in kit.plan.strengths.items()
        }

    def truths(self, sample: Sample) -> list[int]:
        if sample.label is None:
            raise InputError(
                "it has no label; sort the signs into folders by class, or use --label"
            )
        return [classifier.classes.index(sample.label) for classifier in self.classifiers]

    def __call__(self, sample: Sample) -> Finding:
        truths, scenes = self.truths(sample), dict[bool, Scene | None]()
        cleans = [read for (read,) in self._read([sample.pixels])]
        queries = [1] * len(truths)
        ordeals: list[dict[str, Ordeal]] = [{} for _ in truths]
        similarities = {}
        for name in self._ladders:
            if (whole := CATALOG[name].whole_image) not in scenes:
                scenes[whole] = None
                with suppress(NoSignError):
                    scenes[whole] = self._scene(sample, name)
            if (scene := scenes[whole]) is None:
                for own in ordeals:
                    own[name] = Ordeal([[UNREAD]] * len(self._ladders[name]), None)
                continue
            ladder = self._subjects(sample, scene, name, self._plan.seed)
            draws, similarities[name] = self._draws(ladder, name)
            for model, truth in enumerate(truths):
                found, unaware, spent, more = None, None, 0, 0
                if cleans[model] == truth:
                    found, spent = self._search(ladder, name, model, truths)
                if cleans[model] == truth and self.classifiers is not self._bare:
                    unaware, more = self._search_unaware(ladder, name, model, truth)
                queries[model] += spent + more + draws[model].size
                ordeals[model][name] = Ordeal(draws[model].tolist(), found, unaware)
        return Finding(list(map(Reading, truths, cleans, queries, ordeals)), similarities)

    def replay(self, sample: Sample, name: str, strength: float, model: int) -> Pixels:
        """The image of a failure, by running its search again."""
        ladder = self._subjects(sample, self._scene(sample, name), name, self._plan.seed)
        subject = ladder[self._plan.strengths[name].index(strength)]
        return self._attack(subject, name, model).image

    def _scene(self, sample: Sample, name: str) -> Scene:
        whole = CATALOG[name].whole_image
        return Scene.whole(sample.pixels) if whole else self._masker.scene(sample)[1]

    def _subjects(self, sample: Sample, scene: Scene, name: str, seed: int) -> list[Subject]:
        first = Subject(sample, scene, self._ladders[name][0], seed)
        return [first.under(perturbation) for perturbation in self._ladders[name]]

    def _read(self, images: Sequence[Pixels]) -> list[list[int]]:
        return [classifier.score(images).argmax(axis=1).tolist() for classifier in self.classifiers]

    def _draws(self, first: list[Subject], name: str) -> tuple[Floats, list[float]]:
        """Readings as (models, strengths, draws), and each strength's SSIM on the first draw."""
        sample, scene, reads, similarities = first[0].sample, first[0].scene, [], list[float]()
        for draw in range(self._plan.draws):
            ladder = self._subjects(sample, scene, name, self._plan.seed + draw) if draw else first
            images = [by_chance(subject, self._plan.min_legibility)[0] for subject in ladder]
            similarities = similarities or [round(ssim(sample.pixels, i), 4) for i in images]
            reads.append(self._read(images))
        return np.stack(reads, axis=2), similarities

    def _attack(self, subject: Subject, name: str, model: int) -> Outcome:
        return Attack(self.classifiers[model], self._rules, CATALOG[name].effort).run(subject)

    def _search(
        self, ladder: list[Subject], name: str, model: int, truths: list[int]
    ) -> tuple[Failure | None, int]:
        """Up the strengths until one fools, and the queries spent."""
        queries = 0
        for subject in ladder:
            outcome = self._attack(subject, name, model)
            queries += outcome.referee.queries
            if (final := outcome.final).fools and final.parameters is not None:
                least, spent = subject.moves.strength(final.parameters), 0
                if name == "wear":
                    least, spent = self._least(subject, final.parameters, model, truths[model])
                reads = zip(self._read([outcome.image]), truths, strict=True)
                failure = Failure(
                    subject.perturbation.strength,
                    int(final.scores.argmax()),
                    round(float(np.exp(final.scores.max())), 4),
                    round(ssim(subject.sample.pixels, outcome.image), 4),
                    round(least, 4),
                    [read != truth for (read,), truth in reads],
                )
                return failure, queries + spent + 1
        return None, queries

    def _search_unaware(
        self, ladder: list[Subject], name: str, model: int, truth: int
    ) -> tuple[float | None, int]:
        """The wear paper's setting: search on the bare model, and only then apply the defense."""
        attack, queries = Attack(self._bare[model], self._rules, CATALOG[name].effort), 0
        for subject in ladder:
            outcome = attack.run(subject)
            queries += outcome.referee.queries + 1
            if self.classifiers[model].score([outcome.image]).argmax() != truth:
                return subject.perturbation.strength, queries
        return None, queries

    def _least(self, subject: Subject, row: Floats, model: int, truth: int) -> tuple[float, int]:
        low, high = 0.0, 1.0
        for _ in range(_BISECTIONS):
            image = subject.stage.render_one(subject.moves.weaken(row, middle := (low + high) / 2))
            fools = self.classifiers[model].score([image]).argmax() != truth
            legible = subject.scene.legibility(image) >= self._plan.min_legibility
            low, high = (low, middle) if fools and legible else (middle, high)
        return high * subject.moves.strength(row), _BISECTIONS
