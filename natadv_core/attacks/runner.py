"""The one way from a sample to a result. The commands, the API and `check` all take it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from natadv_core.attacks.attack import Attack, AttackResult
from natadv_core.attacks.constraints import Constraints
from natadv_core.attacks.instance import AttackInstance
from natadv_core.attacks.random_draw import Draw, random_draw
from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.legibility.measure import Legibility
from natadv_core.masks.masker import Masker
from natadv_core.models.scorer import Scorer
from natadv_core.perturbations.base import Perturbation
from natadv_core.perturbations.registry import REGISTRY


@dataclass(frozen=True)
class Runner:
    """A perturbation with all that it runs under. Without an `attack`, it is drawn at random."""

    perturbation: Perturbation
    masker: Masker
    legibility: Legibility
    seed: int = 0
    attack: Attack | None = None
    least: float | None = None
    """With it, a random draw has any strength from this up to the perturbation's."""

    def instance(self, sample: Sample) -> AttackInstance:
        """The sample, masked unless the perturbation covers the whole image."""
        if REGISTRY[self.perturbation.name].whole_image:
            focus = None
            if sample.window:
                (focus := np.zeros(sample.pixels.shape[:2], bool))[sample.window] = True
            sign = SignImage.whole(sample.pixels, focus)
        else:
            sample, sign = self.masker.sign(sample)
        return AttackInstance(sample, sign, self.perturbation, self.seed, self.legibility)

    def run(self, instance: AttackInstance) -> AttackResult | Draw:
        return self.attack.run(instance) if self.attack else random_draw(instance, self.least)

    def __call__(self, sample: Sample, count: int = 1) -> Iterator[AttackResult | Draw]:
        """`count` results, each made when it is asked for. Several are numbered as variants."""
        instance = self.instance(sample)
        variants = range(1, count + 1) if count > 1 else [None]
        return (self.run(replace(instance, variant=variant)) for variant in variants)


def adaptive_attack(name: str, classifier: Scorer, constraints: Constraints) -> Attack:
    """The default search for a perturbation."""
    return Attack(classifier, constraints, "smaller" if REGISTRY[name].shrinks else "first")
