"""Graffiti: tags in marker pen and in spray paint."""

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.noise import fractal
from natadv_core.imaging.resize import blurred
from natadv_core.masks.plane import Plane
from natadv_core.perturbations.covers.pieces import Pieces, drawn_designs
from natadv_core.perturbations.covers.tags import tag_paths
from natadv_core.perturbations.drawing import Stencil, to_rgba

_PAINTS = {  # and the odds of each
    (20, 20, 24): 0.52,
    (236, 236, 232): 0.2,
    (176, 180, 186): 0.08,
    (30, 46, 120): 0.07,
    (160, 34, 40): 0.05,
    (36, 104, 70): 0.03,
    (196, 84, 140): 0.03,
    (86, 48, 116): 0.02,
}


class Graffiti(Pieces):
    """The area ratio counts the paint alone."""

    name, sides, most_tilt = "graffiti", (0.45, 0.9), 40

    def place(self, plane: Plane, spot: complex, span: complex) -> tuple[complex, complex]:
        return plane.inside(spot, 0.34 * abs(span)), span * np.exp(-0.1j)  # handwriting rises

    def likely_spots(self, rng: Generator, count: int) -> Floats:
        """The first is low, within an arm's reach. Each next one is well away from the last."""
        angles = rng.normal(np.pi / 2, 0.6) + rng.normal(2.4, 0.4, count).cumsum() - 2.4
        return np.asarray(rng.uniform(0.6, 1, count) * np.exp(1j * angles))


def graffiti(ratio: float) -> Graffiti:
    return Graffiti(ratio, [_DESIGNS])


def draw_tag(rng: Generator, side: int) -> Pixels:
    paint = rng.choice(list(_PAINTS), p=list(_PAINTS.values()))
    paths = [0.84 * path + 0.08 + 0.08j for path in tag_paths(rng)]
    opacity = (_sprayed if rng.random() < 0.45 else marker)(paths, rng, side)
    weathered = 1 - rng.uniform(0, 0.2) * (0.6 + 0.6 * fractal(rng, side, (3, 3), 0.7)).clip(0)
    return to_rgba(paint, opacity * weathered)


def marker(paths: list[Floats], rng: Generator, side: int) -> Floats:
    """A chisel tip is broad in one direction. It thins as it lifts, and leaves streaks."""
    width, tip, stencil = rng.uniform(0.028, 0.05), rng.uniform(0.4, 1.2), Stencil(side)
    for path in paths:
        broad = abs(np.sin(np.angle(np.gradient(path)) + tip))
        lift = 1 - 0.6 * np.linspace(0, 1, len(path)) ** 4
        stencil.stroke(path, width * (0.5 + 0.5 * broad) * lift, rng.uniform(0.92, 1))
    streaks = fractal(rng, side, (40, 10), 0.8)
    return np.asarray(stencil.cover() * (0.98 - 0.14 * streaks.clip(0)))


def _sprayed(paths: list[Floats], rng: Generator, side: int) -> Floats:
    """A dense line in a mist of droplets. Paint runs where the can lingers."""
    width, line, runs = rng.uniform(0.026, 0.042), Stencil(side), Stencil(side)
    for path in paths:
        along = np.linspace(0, 1, len(path))
        swell = 1 + 0.22 * np.sin(rng.uniform(3, 8) * along + rng.uniform(0, 6)) - 0.35 * along**3
        line.stroke(path, width * swell, rng.uniform(0.8, 1))
        if rng.random() < 0.3:
            start = path[rng.choice([0, int(path.imag.argmax())])]
            length = min(rng.uniform(0.05, 0.2), 0.98 - start.imag)
            run = start + 1j * length * np.array([0, 0.5, 0.95, 1])
            runs.stroke(run, np.array([0.008, 0.005, 0.009, 0.009]))
    dense, mist = (blurred(line.cover(), side * width * sigma) for sigma in (0.2, 0.65))
    droplets = (0.6 + 1.1 * fractal(rng, side, (110, 110), 1)).clip(0)
    density = 4 * dense**1.8 + 0.45 * mist * droplets**2 + 2.5 * runs.cover()
    return np.asarray(1 - np.exp(-density))


_DESIGNS = drawn_designs(draw_tag, range(96))
