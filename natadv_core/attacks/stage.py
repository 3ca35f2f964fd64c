"""A perturbation on one sign: seeded, rendered inside the mask, measured and recorded."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.measures.legibility import Legibility
from natadv_core.measures.ssim import ssim
from natadv_core.perturbations.base import Moves, Painter, Perturbation
from natadv_core.perturbations.scene import Scene
from natadv_core.sample import Record, Sample


@dataclass(frozen=True)
class Subject:
    """One sign, under one perturbation and seed."""

    sample: Sample
    mask: Mask
    perturbation: Perturbation
    seed: int
    variant: int | None = None
    """Which of several results for the same image this is, from 1."""

    def rng(self, purpose: str) -> Generator:
        """A generator that depends on the seed, the variant and the pixels, and on nothing else."""
        key = f"{self.seed} {self.variant or 1} {self.sample.digest} {purpose}"
        return np.random.default_rng(int.from_bytes(hashlib.sha256(key.encode()).digest()))

    @cached_property
    def stage(self) -> "Stage":
        """At the photo's own resolution."""
        return Stage(self, Scene(self.sample.pixels, self.mask))

    @cached_property
    def moves(self) -> Moves:
        return self.perturbation.moves(self.stage.scene)

    def result(self, image: Pixels, parameters: Floats | None, facts: Record) -> Sample:
        """The sample with `image` as its pixels, and with a record of how that came about."""
        attack = {"name": self.perturbation.name} | facts
        attack |= {
            "ssim": round(ssim(self.sample.pixels, image), 4),
            "legibility": round(self.stage.legibility(image), 4),
            "seed": self.seed,
        }
        if parameters is not None:
            attack |= self.moves.describe(parameters)
        variant = {} if self.variant is None else {"variant": self.variant}
        changed = self.sample.remembering_original().repainted(image)
        return changed.with_fields(variant | {"attack": attack})


@dataclass(frozen=True)
class Stage:
    """A subject at one resolution."""

    subject: Subject
    scene: Scene

    @cached_property
    def _painter(self) -> Painter:
        return self.subject.perturbation.painter(self.scene, self.subject.rng("surface"))

    @cached_property
    def legibility(self) -> Legibility:
        return Legibility(self.scene.pixels, self.scene.mask)

    def render(self, parameters: Floats) -> Iterator[Pixels]:
        """One 8-bit image per row, equal to the photo outside the mask."""
        return map(self.scene.with_patch, self._painter.paint(parameters))

    def render_one(self, parameters: Floats) -> Pixels:
        return next(self.render(parameters[None]))
