"""A perturbation on one sign: seeded, rendered inside the mask, measured and recorded."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.renderer import Renderer
from natadv_core.data.sample import Record, Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.legibility.measure import Legibility
from natadv_core.metrics.ssim import ssim
from natadv_core.perturbations.base import Perturbation, SearchSpace


@dataclass(frozen=True)
class AttackInstance:
    """One sign, under one perturbation and seed."""

    sample: Sample
    sign: SignImage
    perturbation: Perturbation
    seed: int = 0
    legibility: Legibility = field(default_factory=Legibility)
    variant: int | None = None
    """Which of several results for the same image this is, from 1."""

    def rng(self, purpose: str) -> Generator:
        return self.sample.rng(self.seed, purpose, self.variant)

    @cached_property
    def renderer(self) -> Renderer:
        """At the photo's own resolution. It does not refer back, so both are freed at once."""
        perturbation = self.perturbation
        surface = partial(self.sample.rng, self.seed, "surface", self.variant)
        return Renderer(
            self.sign, lambda sign: perturbation.painter(sign, surface()), self.legibility
        )

    @cached_property
    def space(self) -> SearchSpace:
        return self.perturbation.space(self.sign)

    def under(self, perturbation: Perturbation) -> AttackInstance:
        """The same perturbation at another strength, with the painters that are already made."""
        other = replace(self, perturbation=perturbation)
        vars(other)["renderer"] = self.renderer
        return other

    def result(self, image: Pixels, parameters: Floats | None, facts: Record) -> Sample:
        """The sample with `image` as its sign's pixels, and a record of how that came about."""
        attack = {"name": self.perturbation.name} | facts
        attack |= {
            "ssim": round(ssim(self.sign.pixels, image), 4),
            "legibility": round(self.renderer.legibility(image), 4),
            "seed": self.seed,
        }
        if parameters is not None:
            attack |= self.space.describe(parameters)
        variant = {} if self.variant is None else {"variant": self.variant}
        changed = self.sample.remembering_original().repainted(self.sample.pasted(image))
        return changed.with_fields(variant | {"attack": attack})
