"""What a search needs from a perturbation. Parameters are rows of floats, free of resolution."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.perturbations.scene import Patch, Scene
from natadv_core.runtime import Resident
from natadv_core.sample import Record
from natadv_core.workspace import Workspace

Legible: TypeAlias = Callable[[Floats], bool]
"""Whether a row leaves the sign legible."""


class Painter(Protocol):
    """A perturbation made ready for one sign, at one resolution."""

    def paint(self, parameters: Floats) -> Iterable[Patch]:
        """One patch per row. Shared code confines it to the mask."""


@runtime_checkable
class ResidentPainter(Protocol):
    """A painter that can also leave its pictures on the device."""

    def resident(self, workspace: Workspace) -> Callable[[Floats], Resident]:
        """From rows of parameters to (rows, 3, the pixels of the sign's box), from 0 to 255."""


class Moves(Protocol):
    """The steps that a search may take on one sign. Every row returned is a valid one."""

    legibility_price: float
    """In clean margins per unit. High where moves build on each other and have to share it."""

    def draw(self, rng: Generator, legible: Legible | None = None) -> Floats:
        """One row at full strength, as chance would have it. It may be tempered to be `legible`."""

    def start(self, rng: Generator, count: int) -> Floats: ...

    def vary(self, parameters: Floats, rng: Generator, count: int) -> Floats:
        """Up to `count` neighbours of one row."""

    def weaken(self, parameters: Floats, share: float) -> Floats:
        """The same row at `share` of its strength, or as near to that as is allowed."""

    def strength(self, parameters: Floats) -> float:
        """What a search for the least perturbation makes small."""

    def describe(self, parameters: Floats) -> Record: ...


class Perturbation(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def strength(self) -> float:
        """The most that a row may have. A painter does not depend on it."""

    def painter(self, scene: Scene, rng: Generator) -> Painter:
        """Equal generators give the same picture at any resolution of the scene."""

    def moves(self, scene: Scene) -> Moves: ...


def weakened(parameters: Floats, share: float) -> Floats:
    """For rows that start with their strength."""
    return np.concatenate([parameters[:1] * np.float32(share), parameters[1:]])
