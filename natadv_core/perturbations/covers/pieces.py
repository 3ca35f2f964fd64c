"""Covers that are made of pieces: stickers, tags, twigs and splashes.

A point has a slot for each piece: its design, two numbers for its place, its size and its tilt.
The strength is the area of the pieces over the sign's. It decides how many slots are used.
"""

import cmath
import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import SignImage
from natadv_core.masks.plane import Plane
from natadv_core.perturbations.base import Legible, Painter, SearchSpace
from natadv_core.perturbations.bounded import NEIGHBOURS, Paint, painter_of
from natadv_core.perturbations.covers.lighting import CastShadow, Lighting
from natadv_core.perturbations.sprite import Sprite

DESIGN, X, Y, SIZE, TILT = range(5)
_SLOTS, _FIELDS = 16, 5
_LEGIBLE_TRIES = 6


def drawn_designs(draw: Callable[[Generator, int], Pixels], seeds: range) -> list[Sprite]:
    """Each is drawn when it is first used, from its own seed, and looks alike at any side."""

    def picture(seed: int, side: int) -> Pixels:
        return draw(np.random.default_rng(seed), side)

    return [Sprite(str(seed), partial(picture, seed)) for seed in seeds]


def _picked[Choice](choices: Sequence[Choice], place: float) -> Choice:
    return choices[min(int(place * len(choices)), len(choices) - 1)]


@dataclass(frozen=True)
class Piece:
    """A design in the sign's plane."""

    sprite: Sprite
    centre: complex
    span: complex
    """Its square's top edge, from left to right."""


@dataclass(frozen=True)
class Pieces:
    """The base of a cover that is made of pieces."""

    strength: float
    groups: Sequence[Sequence[Sprite]]
    """Designs that go together, such as the twigs of one tree. The first slot picks the group."""
    name: ClassVar[str]
    sides: ClassVar[tuple[float, float]]
    """The least and the greatest usual side of a piece's square, for a sign of area 1."""
    most_tilt: ClassVar[float]
    """In degrees. Small tilts are the likelier."""
    shadow: ClassVar[CastShadow | None] = None

    @abstractmethod
    def place(self, plane: Plane, spot: complex, span: complex) -> tuple[complex, complex]:
        """A piece's centre and span, from a spot between -1 - i and 1 + i and its tilted span."""

    def likely_spots(self, rng: Generator, count: int) -> Floats:
        """Where pieces come to lie by chance."""
        return np.asarray(rng.uniform(-1, 1, (count, 2)) @ (1, 1j))

    def pieces(self, plane: Plane, ratio: float, point: Floats) -> list[Piece]:
        """As many as come nearest to the area ratio, and then scaled to meet it."""
        chosen, area = list[tuple[Sprite, complex, complex]](), 0.0
        slots, group = point.reshape(-1, _FIELDS).tolist(), _picked(self.groups, point[0])
        for design, x, y, size, tilt in slots if ratio else ():
            sprite = _picked(group, design * len(self.groups) % 1)
            side = self.sides[0] * (self.sides[1] / self.sides[0]) ** size
            own, lean = sprite.area * side**2, 2 * tilt - 1
            if area * (area + own) > ratio**2:
                break
            area += own
            angle = math.radians(self.most_tilt) * (0.3 * lean + 0.7 * lean**5)
            chosen.append((sprite, complex(2 * x - 1, 2 * y - 1), cmath.rect(side, angle)))
        return [
            Piece(sprite, *self.place(plane, spot, span * math.sqrt(ratio / area)))
            for sprite, spot, span in chosen
        ]

    def painter(self, sign: SignImage, rng: Generator) -> Painter:
        return painter_of(sign, self._prepare(sign))

    def _prepare(self, sign: SignImage) -> Paint:
        plane, lighting = Plane(sign), Lighting(sign, self.shadow)

        def paint(ratio: float, point: Floats) -> Pixels:
            layer = np.zeros((*sign.size, 4), np.uint8)
            for piece in self.pieces(plane, ratio, point):
                piece.sprite.lay(layer, plane.pose(piece.centre, piece.span))
            return lighting(layer)

        return paint

    def space(self, sign: SignImage) -> PieceSpace:
        return PieceSpace(self, sign)


@dataclass(frozen=True)
class PieceSpace(SearchSpace):
    """A search changes one piece at a time."""

    cover: Pieces
    sign: SignImage

    @cached_property
    def _plane(self) -> Plane:
        return Plane(self.sign)

    def draw(self, rng: Generator, legible: Legible | None = None) -> Floats:
        """Most real covers spare the symbol, so a draw that hides it is made again a few times."""
        for _ in range(_LEGIBLE_TRIES):
            slots, spots = rng.random((_SLOTS, _FIELDS)), self.cover.likely_spots(rng, _SLOTS)
            slots[:, X], slots[:, Y] = (spots.real + 1) / 2, (spots.imag + 1) / 2
            row = self._rows(self.cover.strength, slots[None])[0]
            if legible is None or legible(row):
                break
        return np.asarray(row)

    def start(self, rng: Generator, count: int) -> Floats:
        return self._rows(self.cover.strength, rng.random((count, _SLOTS, _FIELDS)))

    def vary(self, parameters: Floats, rng: Generator, count: int) -> Floats:
        """Nudge a piece, give it another design, move it anywhere, or start anew."""
        count, used = min(count, NEIGHBOURS), max(1, len(self._pieces(parameters)))
        slots = np.tile(parameters[1:].reshape(_SLOTS, _FIELDS), (count, 1, 1))
        picked = np.arange(count), rng.integers(used, size=count)
        steps = rng.normal(size=(count, _FIELDS)) * (0, 1, 1, 2, 2)
        nudged = slots[picked] + steps * rng.choice([0.03, 0.1], (count, 1))
        renewed = (rng.random((count, 2)) < (0.4, 0.3))[:, [0, 1, 1, 1, 1]]
        slots[picked] = np.where(renewed, rng.random((count, _FIELDS)), nudged)
        anew = rng.random((count, 1, 1)) < 0.1
        return self._rows(parameters[0], np.where(anew, rng.random(slots.shape), slots))

    def describe(self, parameters: Floats) -> Record:
        rows, columns = self.sign.box
        pieces = []
        for piece in self._pieces(parameters):
            x, y = self._plane.pose(piece.centre, piece.span)[:, 2].tolist()
            pieces.append(
                {
                    "design": piece.sprite.name,
                    "center": [round(columns.start + x), round(rows.start + y)],
                    "ratio": round(float(piece.sprite.area * abs(piece.span) ** 2), 4),
                    "angle": round(-math.degrees(cmath.phase(piece.span)), 1),
                }
            )
        return {"ratio": round(float(parameters[0]), 4), "pieces": pieces}

    def _pieces(self, row: Floats) -> list[Piece]:
        return self.cover.pieces(self._plane, float(row[0]), row[1:])

    @staticmethod
    def _rows(strength: float, slots: Floats) -> Floats:
        points = slots.reshape(len(slots), -1).clip(0, 1)
        return np.asarray(np.c_[np.full(len(points), strength), points], np.float32)
