"""Wear from a generator that repaints every pixel. A row of parameters is alpha, then a style.

Alpha scales the generator's change: at 1 the sign is the generator's own picture.
"""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import SignImage
from natadv_core.models.stargan import StarGanSign
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.base import Legible, Painter, SearchSpace

_PROPOSALS = 2  # a preview costs as much as a candidate, so there is no gain in screening many


@dataclass(frozen=True)
class RepaintedWear:
    """Wear from a StarGAN generator, up to the alpha `strength`."""

    generator: WearGenerator
    strength: float
    like: Floats | None = None
    _encoded: WeakKeyDictionary[SignImage, StarGanSign] = field(default_factory=WeakKeyDictionary)
    name = "wear"

    def painter(self, sign: SignImage, rng: Generator) -> Painter:
        if sign.root not in self._encoded:
            self._encoded[sign.root] = StarGanSign(self.generator, sign.root)
        encoded = self._encoded[sign.root]
        return lambda rows: (encoded.patch(sign, row[1:], row[0]) for row in rows)

    def space(self, sign: SignImage) -> StyleSpace:
        return StyleSpace(self)


@dataclass(frozen=True)
class StyleSpace(SearchSpace):
    """A search among the generator's styles."""

    wear: RepaintedWear

    def draw(self, rng: Generator, legible: Legible | None = None) -> Floats:
        wear = self.wear
        style = wear.generator.random_style(rng) if wear.like is None else wear.like
        return np.insert(style, 0, wear.strength)

    def start(self, rng: Generator, count: int) -> Floats:
        """At several strengths, since a repainting at its full one may be illegible."""
        shares = (1, rng.uniform(0.2, 1))[:count]
        return np.array([self.weaken(self.draw(rng), share) for share in shares])

    def vary(self, parameters: Floats, rng: Generator, count: int) -> Floats:
        """Step toward or away from a random style, and change alpha a little."""
        rows = np.tile(parameters, (min(count, _PROPOSALS), 1))
        for row in rows:
            other = self.wear.generator.random_style(rng)
            row[1:] += rng.normal(0.1, 0.35) * (other - row[1:])
            row[0] = min(row[0] * np.exp(rng.normal(0.05, 0.15)), self.wear.strength)
        return rows

    def describe(self, parameters: Floats) -> Record:
        return {
            "alpha": round(float(parameters[0]), 4),
            "generator": self.wear.generator.painter.path.stem,
        }
