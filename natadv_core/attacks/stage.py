"""A perturbation on one sign: seeded, rendered inside the mask, measured and recorded."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.measures.ssim import ssim
from natadv_core.perturbations.base import Moves, Painter, Perturbation
from natadv_core.perturbations.scene import Scene
from natadv_core.sample import Record, Sample

_THUMBNAIL = 32


def seeded(sample: Sample, seed: int, purpose: str, variant: int | None = None) -> Generator:
    """A generator that depends on its arguments and the pixels, and on nothing else."""
    key = f"{seed} {variant or 1} {sample.digest} {purpose}"
    return np.random.default_rng(int.from_bytes(hashlib.sha256(key.encode()).digest()))


@dataclass(frozen=True)
class Subject:
    """One sign, under one perturbation and seed."""

    sample: Sample
    scene: Scene
    perturbation: Perturbation
    seed: int
    variant: int | None = None
    """Which of several results for the same image this is, from 1."""

    def rng(self, purpose: str) -> Generator:
        return seeded(self.sample, self.seed, purpose, self.variant)

    @cached_property
    def stage(self) -> "Stage":
        """At the photo's own resolution. It does not refer back, so both are freed at once."""
        perturbation = self.perturbation
        surface = partial(seeded, self.sample, self.seed, "surface", self.variant)
        return Stage(self.scene, lambda scene: perturbation.painter(scene, surface()))

    @cached_property
    def moves(self) -> Moves:
        return self.perturbation.moves(self.scene)

    def under(self, perturbation: Perturbation) -> "Subject":
        """The same perturbation at another strength, with the painters that are already made."""
        other = replace(self, perturbation=perturbation)
        vars(other)["stage"] = self.stage
        return other

    def result(self, image: Pixels, parameters: Floats | None, facts: Record) -> Sample:
        """The sample with `image` as its pixels, and with a record of how that came about."""
        attack = {"name": self.perturbation.name} | facts
        attack |= {
            "ssim": round(ssim(self.sample.pixels, image), 4),
            "legibility": round(self.scene.legibility(image), 4),
            "seed": self.seed,
        }
        if parameters is not None:
            attack |= self.moves.describe(parameters)
        variant = {} if self.variant is None else {"variant": self.variant}
        changed = self.sample.remembering_original().repainted(image)
        return changed.with_fields(variant | {"attack": attack})


class Stage:
    """A subject at one resolution."""

    def __init__(self, scene: Scene, prepare: Callable[[Scene], Painter]) -> None:
        self.scene, self._prepare = scene, prepare
        self._copies: dict[float, Stage] = {}

    @cached_property
    def painter(self) -> Painter:
        return self._prepare(self.scene)

    def scaled(self, scale: float) -> "Stage":
        if scale not in self._copies:
            self._copies[scale] = Stage(self.scene.scaled(scale), self._prepare)
        return self._copies[scale]

    @cached_property
    def thumbnail(self) -> "Stage":
        """The sign's box alone, a few dozen pixels wide."""
        scene = self.scene.cropped()
        return Stage(scene.scaled(min(1, _THUMBNAIL / max(scene.size))), self._prepare)

    def render(self, parameters: Floats) -> Iterator[Pixels]:
        """One 8-bit image per row, equal to the photo outside the mask."""
        return map(self.scene.with_patch, self.painter.paint(parameters))

    def render_one(self, parameters: Floats) -> Pixels:
        return next(self.render(parameters[None]))
