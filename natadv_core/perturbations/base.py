"""What a search needs from a perturbation. Parameters are rows of floats, free of resolution."""

from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import Patch, SignImage

type Legible = Callable[[Floats], bool]
"""Whether a row leaves the sign legible."""

type Painter = Callable[[Floats], Iterable[Patch]]
"""From rows of parameters to one patch each, for one sign at one resolution."""


class SearchSpace(Protocol):
    """The steps that a search may take on one sign. Every row returned is a valid one.

    `weaken` and `strength` take a row to start with its strength.
    """

    legibility_price: float = 0.2
    """How far the search shuns illegible candidates: the share of the model's clean margin that a
    loss of 1 in legibility is worth. It is high where many small changes add up, as in wear."""

    def draw(self, rng: Generator, legible: Legible | None = None) -> Floats:
        """One row at full strength, as chance would have it. It may be tempered to be `legible`."""

    def start(self, rng: Generator, count: int) -> Floats: ...

    def vary(self, parameters: Floats, rng: Generator, count: int) -> Floats:
        """Up to `count` neighbours of one row."""

    def weaken(self, parameters: Floats, share: float) -> Floats:
        """The same row at `share` of its strength, or as near to that as is allowed."""
        return np.concatenate([parameters[:1] * np.float32(share), parameters[1:]])

    def strength(self, parameters: Floats) -> float:
        """What a search for the least perturbation makes small."""
        return float(parameters[0])

    def describe(self, parameters: Floats) -> Record: ...


class Perturbation(Protocol):
    """One kind of change to a sign, at one strength."""

    @property
    def name(self) -> str: ...

    @property
    def strength(self) -> float:
        """The most that a row may have. A painter does not depend on it."""

    def painter(self, sign: SignImage, rng: Generator) -> Painter:
        """Equal generators give the same picture at any resolution of the sign. Shared code
        confines each patch to the mask.."""

    def space(self, sign: SignImage) -> SearchSpace: ...
