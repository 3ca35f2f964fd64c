"""Perturbed copies of a sign, to train on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, get_args

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.check.catalog import CATALOG
from natadv_core.choices import MAX_ALPHA, MAX_SEVERITY, Augmentation, WeatherKind
from natadv_core.errors import InputError
from natadv_core.perturbations.base import Moves
from natadv_core.perturbations.scene import Scene
from natadv_core.perturbations.wear.generator import WearGenerator

Margins: TypeAlias = Callable[[Sequence[Pixels]], Floats]
"""The true class's lead in each image, by the model in training."""

_FLOOR = 0.4  # on legibility: under it, the label itself is in doubt
_LARGEST_LEAF = 0.3
_ROUNDS, _CANDIDATES = 3, 12


@dataclass(frozen=True)
class Augmenter:
    generator: WearGenerator

    def copies(
        self,
        kind: Augmentation,
        pixels: Pixels,
        scene: Scene | None,
        rng: Generator,
        count: int,
        margins: Margins | None = None,
    ) -> list[Pixels]:
        """`count` of them. Where the perturbation has no sign or no room, they are clean."""
        made: list[Pixels] = []
        if kind == "weather":
            made = [self._weathered(Scene.whole(pixels), rng) for _ in range(count)]
        elif scene is not None and kind == "leaves":
            made = self._under_leaves(scene, rng, count)
        elif scene is not None:
            made = self._worn(scene, rng, count, margins if kind == "adversarial" else None)
        return [*made, *[pixels] * count][:count]

    def _weathered(self, scene: Scene, rng: Generator) -> Pixels:
        severity = int(rng.integers(MAX_SEVERITY)) + 1
        weather = CATALOG[rng.choice(get_args(WeatherKind))].build(severity, self.generator)
        (patch,) = weather.painter(scene, rng).paint(weather.moves(scene).draw(rng)[None])
        return scene.with_patch(patch)

    def _under_leaves(self, scene: Scene, rng: Generator, count: int) -> list[Pixels]:
        leaves = CATALOG["leaves"].build(_LARGEST_LEAF, self.generator)
        try:
            rows = leaves.moves(scene).start(rng, 2 * count)
        except InputError:
            return []
        images = map(scene.with_patch, leaves.painter(scene, rng).paint(rows))
        return [image for image in images if scene.legibility(image) >= _FLOOR]

    def _worn(
        self, scene: Scene, rng: Generator, count: int, margins: Margins | None
    ) -> list[Pixels]:
        """Random styles. With `margins`, the worst is bred for some rounds, and the worst kept."""
        wear = CATALOG["wear"].build(MAX_ALPHA, self.generator)
        painter, moves = wear.painter(scene, rng), wear.moves(scene)

        def legible(rows: list[Floats]) -> list[tuple[Floats, Pixels]]:
            images = map(scene.with_patch, painter.paint(np.array(rows, np.float32)))
            pairs = zip(rows, images, strict=True)
            return [(row, image) for row, image in pairs if scene.legibility(image) >= _FLOOR]

        rows = [_any_style(moves, rng) for _ in range(_CANDIDATES if margins else 2 * count)]
        if margins is None:
            return [image for _, image in legible(rows)]
        tried: list[tuple[float, Floats, Pixels]] = []
        for _ in range(_ROUNDS):
            if fresh := legible(rows):
                leads = margins([image for _, image in fresh]).tolist()
                tried += [(lead, *pair) for lead, pair in zip(leads, fresh, strict=True)]
                tried.sort(key=lambda entry: entry[0])
                rows = [
                    _bred(tried[n % min(3, len(tried))][1], moves, rng) for n in range(_CANDIDATES)
                ]
        return [image for _, _, image in tried[: 2 * count : 2]]


def _any_style(moves: Moves, rng: Generator) -> Floats:
    """A third are as the generator draws them. The rest are what the two searches come to."""
    if (origin := rng.integers(3)) == 0:
        return moves.weaken(moves.draw(rng), rng.uniform(0.15, 1))
    row = moves.draw(rng) if origin == 1 else moves.start(rng, 1)[0]
    for _ in range(rng.integers(1, 6)):
        row = _jittered(row, rng) if origin == 1 else _dabbed(row, moves, rng)
    return moves.weaken(row, rng.uniform(0.5, 1))


def _bred(row: Floats, moves: Moves, rng: Generator) -> Floats:
    return _jittered(row, rng) if rng.random() < 0.5 else _dabbed(row, moves, rng)


def _jittered(row: Floats, rng: Generator) -> Floats:
    """A step of Algorithm 1."""
    spread = rng.uniform(0.3, MAX_ALPHA) * (2 * rng.random(len(row) - 1, np.float32) - 1)
    return np.concatenate([row[:1], row[1:] + spread * abs(row[1:])], dtype=np.float32)


def _dabbed(row: Floats, moves: Moves, rng: Generator) -> Floats:
    """Two moves of the adaptive search."""
    return np.asarray(moves.vary(moves.vary(row, rng, 1)[0], rng, 1)[0])
