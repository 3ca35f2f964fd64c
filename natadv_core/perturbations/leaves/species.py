"""The form and autumn colours of the bundled leaves.

Points are (x, y) with the midrib on x = 0, the stalk's end of the blade at y = 0, and the tip
near y = 1. Only the right half is given.
"""

from dataclasses import dataclass

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.perturbations.drawing import Colour, smooth

Point = tuple[float, float]


@dataclass(frozen=True)
class Species:
    """The outline, veins and colours of one kind of leaf."""

    margin: Floats
    """The right edge, from stalk to tip."""
    veins: list[tuple[Floats, float]]
    """Each vein's path, and its width at the root."""
    colours: tuple[Colour, Colour, Colour]
    """Beside the veins, between them, and where the leaf has dried."""
    vein_colour: Colour


def _curve(start: Point, control: Point, end: Point) -> Floats:
    t = np.linspace(0, 1, 16)[:, None]
    return np.asarray((1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * np.array(end))


def _chain(points: list[Point]) -> Floats:
    """Curves through every second point, each bent toward the point between."""
    return np.concatenate([_curve(*points[i : i + 3]) for i in range(0, len(points) - 2, 2)])


def vein(root: Point, tip: Point, width: float, sag: float = 0.03) -> tuple[Floats, float]:
    return _curve(root, ((root[0] + tip[0]) / 2 + sag, (root[1] + tip[1]) / 2 - sag), tip), width


def _maple() -> Species:
    margin: list[Point] = [(0, 0), (0.1, -0.1), (0.27, -0.13), (0.28, -0.05), (0.5, -0.03)]
    margin += [(0.27, 0.12), (0.58, 0.22), (0.5, 0.3), (0.68, 0.42), (0.54, 0.47), (0.65, 0.7)]
    margin += [(0.46, 0.6), (0.4, 0.7), (0.02, 0.2), (0.29, 0.82), (0.16, 0.74), (0.14, 0.9)]
    margin += [(0.06, 0.84), (0, 1.04)]
    veins = [vein((0, 0), (0.63, 0.68), 0.013, 0.01), vein((0, 0), (0.47, -0.02), 0.01, -0.02)]
    sides: list[tuple[Point, Point]] = [
        *[((0, 0.48), (0.27, 0.8)), ((0, 0.66), (0.13, 0.88)), ((0, 0.24), (0.15, 0.44))],
        *[((0.15, 0.15), (0.55, 0.22)), ((0.3, 0.31), (0.65, 0.42)), ((0.3, 0.31), (0.4, 0.67))],
        ((0.09, 0.0), (0.26, -0.11)),
    ]
    veins += [vein(root, tip, 0.006, 0.005) for root, tip in sides]
    return Species(
        _chain(margin), veins, ((226, 160, 44), (200, 72, 28), (128, 46, 24)), (150, 84, 34)
    )


def _oak() -> Species:
    margin: list[Point] = [(0, 0), (0.06, -0.02), (0.05, 0.06), (0.15, 0.11), (0.17, 0.19)]
    margin += [(0.06, 0.19), (0.26, 0.28), (0.3, 0.39), (0.2, 0.39), (0.07, 0.35), (0.33, 0.51)]
    margin += [(0.38, 0.64), (0.27, 0.65), (0.08, 0.55), (0.28, 0.74), (0.3, 0.85), (0.2, 0.84)]
    margin += [(0.08, 0.76), (0.16, 0.9), (0.14, 0.96), (0.07, 0.93), (0.05, 1.02), (0, 1.03)]
    tips: list[Point] = [(0.14, 0.16), (0.26, 0.36), (0.34, 0.61), (0.26, 0.81), (0.13, 0.92)]
    veins = [vein((0, y - 0.8 * x), (x, y), 0.008, 0.008) for x, y in tips]
    return Species(
        smooth(margin), veins, ((186, 130, 72), (160, 96, 50), (104, 62, 36)), (106, 68, 40)
    )


def _poplar() -> Species:
    margin = smooth([(0, 0), (0.2, -0.05), (0.46, 0.05), (0.46, 0.36), (0.1, 0.78), (0, 1.03)])
    along = np.r_[0, np.hypot(*np.diff(margin, axis=0).T).cumsum()]
    steps = np.linspace(0, along[-1], 240)
    margin = np.stack([np.interp(steps, along, axis) for axis in margin.T], axis=1)
    teeth = (steps * 15 % 1) * np.sin(np.pi * steps / along[-1]) ** 2
    margin = margin + 0.04 * teeth[:, None] * (margin - (0, 0.3))
    tips: list[Point] = [(0.42, 0.12), (0.4, 0.33), (0.31, 0.48), (0.21, 0.62), (0.12, 0.76)]
    veins = [vein((0, max(0, y - 0.85 * x)), (x, y), 0.007) for x, y in tips]
    return Species(margin, veins, ((196, 184, 58), (236, 192, 44), (150, 98, 34)), (226, 206, 116))


SPECIES = {"maple": _maple, "oak": _oak, "poplar": _poplar}
