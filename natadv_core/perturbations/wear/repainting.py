"""Wear from a generator that repaints every pixel. A row of parameters is alpha, then a style.

Alpha scales the generator's change: at 1 the sign is the generator's own picture.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.perturbations.base import Legible, weakened
from natadv_core.perturbations.scene import Patch, Scene, shrink
from natadv_core.perturbations.wear.generator import WearGenerator
from natadv_core.sample import Record

_PROPOSALS = 2  # a sketch costs as much as a candidate, so there is no gain in screening many
_REMEMBERED = 8


class Canvas:
    """One sign, encoded once, and the latest changes, which each size of the sign asks for."""

    def __init__(self, generator: WearGenerator, scene: Scene) -> None:
        self._painter, self._features = generator.painter, generator.read("encoder", scene)[None]
        self._pixels = scene.squared(generator.side).pixels
        self._latest: dict[bytes, Floats] = {}

    def change(self, style: Floats) -> Floats:
        """What the generator adds to each pixel of its square."""
        if (key := style.tobytes()) not in self._latest:
            (images,) = self._painter.run({"features": self._features, "style": style[None]})
            change = (images[0].transpose(1, 2, 0).clip(-1, 1) + 1) * 127.5 - self._pixels
            kept = list(self._latest.items())[1 - _REMEMBERED :]
            self._latest = dict([*kept, (key, np.ascontiguousarray(change))])
        return self._latest[key]


@dataclass(frozen=True)
class Repainter:
    canvas: Canvas
    scene: Scene

    def paint(self, parameters: Floats) -> Iterator[Patch]:
        """The change is resized, not the picture, so a large photo keeps its detail."""
        scene = self.scene
        for row in parameters:
            change = shrink(self.canvas.change(row[1:]) * row[0], scene.size[::-1])
            face = cv2.add(scene.face, change, dtype=cv2.CV_8U)
            yield Patch(scene.box[0].start, scene.box[1].start, face)


@dataclass(frozen=True)
class RepaintedWear:
    generator: WearGenerator
    strength: float
    like: Floats | None = None
    _canvases: WeakKeyDictionary[Scene, Canvas] = field(default_factory=WeakKeyDictionary)
    name = "wear"

    def painter(self, scene: Scene, rng: Generator) -> Repainter:
        if scene.root not in self._canvases:
            self._canvases[scene.root] = Canvas(self.generator, scene.root)
        return Repainter(self._canvases[scene.root], scene)

    def moves(self, scene: Scene) -> "StyleMoves":
        return StyleMoves(self)


@dataclass(frozen=True)
class StyleMoves:
    wear: RepaintedWear
    legibility_price = 0.2

    def draw(self, rng: Generator, legible: Legible | None = None) -> Floats:
        wear = self.wear
        style = wear.generator.random_style(rng) if wear.like is None else wear.like
        return np.insert(style, 0, wear.strength)

    def start(self, rng: Generator, count: int) -> Floats:
        """At several strengths, since a repainting at its full one may be illegible."""
        shares = (1, rng.uniform(0.2, 1))[:count]
        return np.array([weakened(self.draw(rng), share) for share in shares])

    def vary(self, parameters: Floats, rng: Generator, count: int) -> Floats:
        """Step toward or away from a random style, and change alpha a little."""
        rows = np.tile(parameters, (min(count, _PROPOSALS), 1))
        for row in rows:
            other = self.wear.generator.random_style(rng)
            row[1:] += rng.normal(0.1, 0.35) * (other - row[1:])
            row[0] = min(row[0] * np.exp(rng.normal(0.05, 0.15)), self.wear.strength)
        return rows

    def weaken(self, parameters: Floats, share: float) -> Floats:
        return weakened(parameters, share)

    def strength(self, parameters: Floats) -> float:
        return float(parameters[0])

    def describe(self, parameters: Floats) -> Record:
        return {
            "alpha": round(float(parameters[0]), 4),
            "generator": self.wear.generator.painter.path.stem,
        }
