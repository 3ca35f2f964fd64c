"""The marks that wear leaves, drawn as vectors on a square canvas of any size."""

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.noise import fractal

_SUBPIXEL = 4  # bits
_STEPS, _SCUFFS, _SCRATCHES = 12, 34, 260


def _fixed(points: Floats, side: int) -> Floats:
    return np.asarray((points * side - 0.5) * 2**_SUBPIXEL, np.int32)


def _stroke(canvas: Pixels, paths: list[Floats], width: float, *, closed: bool = False) -> None:
    """A line under a pixel wide is drawn fainter, as a camera would see it."""
    pixels = width * len(canvas)
    thickness = max(1, round(pixels - 0.4))
    ink = 255 * min(1, pixels / 1.3)
    cv2.polylines(canvas, paths, closed, (ink,), thickness, cv2.LINE_AA, _SUBPIXEL)


def crazing(rng: Generator, side: int) -> tuple[Floats, Floats]:
    """Sheeting shrinks into plates. Returns each plate's grip, and the cracks between plates."""
    count, stretch = int(rng.uniform(220, 520)), rng.uniform(1, 1.9)
    crowd = rng.random((6, 2))[rng.integers(6, size=count)] + rng.normal(0, 0.13, (count, 2))
    seeds = np.where(rng.random((count, 1)) < 0.5, rng.random((count, 2)), crowd % 1)
    scale = rng.permutation([1000, 1000 * stretch])
    division = cv2.Subdiv2D((-1, -1, 2002, 2002))
    division.insert((seeds * scale).tolist())
    facets = division.getVoronoiFacetList([])[0]
    corners = _fixed((np.concatenate(facets) / scale).clip(-20, 20), side)
    ends = np.cumsum([len(facet) for facet in facets]).tolist()
    plates = [corners[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    grip, lines = np.zeros((2, side, side), np.uint8)
    for plate, value in zip(plates, rng.integers(0, 256, len(plates)).tolist(), strict=True):
        cv2.fillConvexPoly(grip, plate, (value,), cv2.LINE_8, _SUBPIXEL)
    _stroke(lines, plates[: 2 * count // 3], 0.0014, closed=True)
    _stroke(lines, plates[: count // 8], 0.002, closed=True)
    splits = _wander(rng, count=5, length=0.55, bend=0.22, turn=np.pi)
    _stroke(lines, list(_fixed(splits, side)), 0.003)
    return (grip - np.float32(127.5)) / 74, lines / np.float32(255)


def scratches(rng: Generator, side: int) -> Floats:
    """Branches and brushes drag mostly one way, each leaving a bundle of fine, parallel lines.

    A point presses unevenly and skips, so each line tapers at both ends and is broken up.
    """
    lines = np.zeros((side, side), np.uint8)
    guides = _wander(rng, count=_SCUFFS, length=0.24, bend=0.035, turn=0.35)
    paths = guides[(_SCUFFS * rng.random(_SCRATCHES) ** 2).astype(int)]
    paths = paths + rng.normal(0, 0.022, (_SCRATCHES, 1, 2))
    deep = _wander(rng, count=7, length=0.3, bend=0.06, turn=0.7)
    for width, own in ((0.0011, paths), (0.0018, paths[::4]), (0.0034, deep)):
        for trim, share in ((0, 0.35), (2, 0.7), (4, 1)):
            _stroke(lines, list(_fixed(own[:, trim : _STEPS - trim], side)), width * share)
    pressure = 0.62 + 0.36 * fractal(rng, side, (20, 20), 0.95)
    return np.asarray(lines * pressure.clip(0, 1) / np.float32(255))


def _wander(rng: Generator, *, count: int, length: float, bend: float, turn: float) -> Floats:
    """Random paths whose heading spreads by `turn` and drifts by `bend` at each step."""
    heading = rng.uniform(0, np.pi) + rng.normal(0, turn, (count, 1))
    heading = heading + rng.normal(0, bend, (count, _STEPS)).cumsum(axis=1)
    steps = np.stack([np.cos(heading), np.sin(heading)], axis=2)
    paths = (steps * rng.uniform(0.2, 1.5, (count, 1, 1)) * length / _STEPS).cumsum(axis=1)
    return np.asarray(paths - paths[:, _STEPS // 2, None] + rng.random((count, 1, 2)))


def colonies(rng: Generator, side: int) -> Floats:
    """Lichen spreads outward from scattered spores: 1 at the oldest, and 0 away from them."""
    grid, count, reach = 128, 130, 7
    field = np.zeros((grid + 2 * reach,) * 2, np.float32)
    cone = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) ** 1.5 / reach**1.5
    ages = 0.3 + 0.7 * rng.random((count, 1, 1)) ** 2
    spores = rng.integers(0, grid, (count, 2)).tolist()
    for (row, column), colony in zip(spores, (ages - cone).astype(np.float32), strict=True):
        around = field[row : row + len(cone), column : column + len(cone)]
        np.maximum(around, colony, out=around)
    inner = field[reach:-reach, reach:-reach]
    return cv2.resize(inner, (side, side), interpolation=cv2.INTER_CUBIC)
