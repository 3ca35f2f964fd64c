"""Street-like backdrops: sky, foliage, branches, walls, and scraps of real photos."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_models.segmenter.faces import fill

_SCENERY = np.array(
    [
        *[(250, 250, 252), (150, 185, 230), (95, 140, 205), (200, 205, 215)],  # sky
        *[(45, 65, 30), (95, 120, 55), (22, 28, 20), (130, 105, 65)],  # plants
        *[(150, 85, 65), (205, 195, 170), (105, 105, 108), (55, 55, 60)],  # walls and roads
    ]
)


def clouds(rng: Generator, side: int, roughness: float) -> Floats:
    """Fractal noise with unit spread. More roughness gives finer grain."""
    field: Floats = np.zeros((3, 3), np.float32)
    for octave, size in enumerate((3, 6, 12, 24, 48, 96)):
        field = np.asarray(cv2.resize(field, (size, size), interpolation=cv2.INTER_CUBIC))
        field = field + rng.standard_normal((size, size), np.float32) * roughness**octave
    return np.asarray(cv2.resize((field - field.mean()) / field.std(), (side, side)))


def random_background(rng: Generator, side: int, scraps: Sequence[Pixels]) -> Pixels:
    canvas = _surface(rng, side, scraps)
    for _ in range(rng.integers(0, 5)):
        region = np.zeros((side, side), np.uint8)
        if rng.random() < 0.5:
            region[clouds(rng, side, rng.uniform(0.5, 1.1)) > rng.uniform(-0.5, 1)] = 255
        else:  # a wall, roof or road that runs out of the frame
            turn = rng.choice([0, np.pi / 2, np.pi, -np.pi / 2]) + rng.normal(0, 0.3)
            axes = np.array([(np.cos(turn), np.sin(turn)), (-np.sin(turn), np.cos(turn))])
            corners = np.array([(0, 0), (4, 0), (4, 1), (0, 1)]) * (1, rng.uniform(0.2, 4))
            fill(region, (corners + rng.uniform((-2, -1.5), (0.9, 0.9))) @ axes, (255,))
        cv2.copyTo(_surface(rng, side, scraps), region, canvas)
    if rng.random() < 0.45:
        _branches(canvas, rng)
    if rng.random() < 0.35:
        _clutter(canvas, rng)
    if rng.random() < 0.4:
        canvas = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.5, 1.6))
    return canvas


def _colour(rng: Generator) -> tuple[float, ...]:
    base = rng.uniform(0, 255, 3) if rng.random() < 0.12 else rng.choice(_SCENERY)
    return tuple((base * rng.uniform(0.6, 1.2) + rng.normal(0, 7, 3)).clip(0, 255).tolist())


def _surface(rng: Generator, side: int, scraps: Sequence[Pixels]) -> Pixels:
    kind = rng.random()
    if scraps and kind < 0.45:
        scrap = scraps[int(rng.integers(len(scraps)))]
        zoom = rng.uniform(0.7, 2.5)
        place = np.array([(zoom, 0, rng.uniform(0, side)), (0, zoom, rng.uniform(0, side))])
        return cv2.warpAffine(scrap, place, (side, side), borderMode=cv2.BORDER_REFLECT)
    grain = clouds(rng, side, rng.uniform(0.4, 1.3)) * rng.uniform(0, 0.7) ** 2
    if kind > 0.85:  # bricks, tiles, fences and blinds
        rows, columns = np.ogrid[:side, :side]
        periods, slant = rng.uniform(4, 24, 2), rng.normal(0, 0.2)
        joints = ((rows + slant * columns) % periods[0] < 1.5) | (
            columns % periods[1] < kind * 20 - 18
        )
        grain = grain + joints * rng.uniform(-0.7, 0.7)
    return np.asarray(((1 + grain[..., None]) * _colour(rng)).clip(0, 255), np.uint8)


def _branches(canvas: Pixels, rng: Generator) -> None:
    side, colour = len(canvas), _colour(rng)
    for _ in range(rng.integers(1, 22)):
        steps = rng.normal(0, side / 6, 2) + rng.normal(0, rng.uniform(0, side / 14), (6, 2))
        path = (rng.uniform(0, side, 2) + (steps.cumsum(0) - 2 * steps[0])).astype(np.int32)
        cv2.polylines(canvas, [path], False, colour, int(rng.choice([1, 1, 1, 2, 4])), cv2.LINE_AA)


def _clutter(canvas: Pixels, rng: Generator) -> None:
    """Windows, lamps and cars, at their crudest."""
    for _ in range(rng.integers(1, 12)):
        corner, extent = rng.uniform(-1.1, 1, 2), rng.uniform(0.04, 0.45, 2)
        box = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) + rng.normal(0, 0.12, (4, 2))
        fill(canvas, corner + box * extent, _colour(rng))
