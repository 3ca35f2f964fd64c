"""Foliage: twigs with green leaves, which reach in over the sign's rim."""

import cmath
from functools import cache, partial

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.noise import fractal
from natadv_core.masks.plane import Plane
from natadv_core.perturbations.covers.lighting import CastShadow
from natadv_core.perturbations.covers.pieces import Pieces, drawn_designs
from natadv_core.perturbations.drawing import Stencil, smooth, to_rgba
from natadv_core.perturbations.leaves.drawing import draw_species
from natadv_core.perturbations.leaves.species import Species, vein
from natadv_core.perturbations.sprite import Sprite

_HALF_WIDTHS = (0.2, 0.28, 0.36)  # of each kind of leaf, whose length is 1
_GREENS, _VEIN = ((92, 126, 62), (76, 112, 56), (84, 102, 46)), (122, 148, 84)
_BARK = np.array([74, 60, 44], np.float32)


class Foliage(Pieces):
    """Only the sign may change, so a twig's leaves are on the sign and its stem crosses the rim."""

    name, sides, most_tilt = "foliage", (0.58, 0.9), 30
    shadow = CastShadow(drop=0.04, softness=0.018, depth=0.36)

    def place(self, plane: Plane, spot: complex, span: complex) -> tuple[complex, complex]:
        """The spot is a place on the rim, clockwise from the foot, and how far the twig is in."""
        root = plane.rim(1j * cmath.exp(1j * np.pi * (spot.real + 1)))
        span *= -1j * root / abs(root)  # a design has its root at the foot of its square
        # A corner is too narrow for leaves, so there the bare stem is drawn in further.
        hidden = 0.07 * (1 - spot.imag) * (plane.inradius / abs(root)) ** 3 + 0.02
        return root - 1j * span * (0.5 - hidden), span

    def likely_spots(self, rng: Generator, count: int) -> Floats:
        """All from one tree, above or beside the sign."""
        places = rng.uniform(-0.55, 0.55) + 0.22 * np.resize([0, 1, -1, 2, -2], count)
        return np.asarray(places + rng.normal(0, 0.03, count) + 1j * rng.uniform(-1, 1, count))


def foliage(ratio: float) -> Foliage:
    return Foliage(ratio, _TREES)


def draw_twig(kind: int, rng: Generator, side: int) -> Pixels:
    """It grows upward from the middle of the square's foot."""
    leaf, length = _leaf(kind), rng.uniform(0.2, 0.27)
    bends = rng.normal(0, 0.035, 3).cumsum()
    stem = smooth(0.5 + np.r_[0, bends] + 1j * np.array([1, 0.75, 0.5, 0.27]), 4)
    wood = Stencil(side).stroke(stem, np.linspace(0.028, 0.008, len(stem)))
    stalks = _stalks(stem[9:], 11, rng)
    for hand in rng.permutation([-1, 1])[: rng.integers(1, 3)]:
        fork = stem[rng.integers(14, 26)]
        steps = 0.14 * np.exp(1j * (-np.pi / 2 + hand * rng.uniform((0.6, 0.3), (1, 0.8))))
        shoot = smooth(fork + np.r_[0, steps.cumsum()])
        wood.stroke(shoot, np.linspace(0.011, 0.006, len(shoot)))
        stalks += _stalks(shoot[8:], 4, rng)
    bark = _BARK * (1 + 0.2 * fractal(rng, side, (24, 24), 0.8))[..., None]
    canvas = cv2.cvtColor(to_rgba(bark, wood.cover()), cv2.COLOR_RGBA2mRGBA)
    tint = rng.uniform(0.8, 1.1) * np.array([rng.uniform(0.85, 1.15), 1, rng.uniform(0.8, 1.2)])
    for rank, index in enumerate(rng.permutation(len(stalks))):
        # Leaves behind are in the shade of those in front, and those in the sun are yellower.
        light = 0.65 + 0.5 * rank / len(stalks) + rng.uniform(-0.15, 0.15)
        gains = np.r_[tint * light ** np.array([1.2, 1, 0.9]), 1]
        start, direction = stalks[index]
        pose = _leaf_pose(start, direction, length * rng.uniform(0.7, 1.1), rng) * side
        leaf.lay(canvas, pose, gains)
    return cv2.cvtColor(canvas, cv2.COLOR_mRGBA2RGBA)


def _stalks(shoot: Floats, count: int, rng: Generator) -> list[tuple[complex, complex]]:
    """Where each leaf starts, and its direction: left and right in turn, and one at the tip."""
    along = np.linspace(0, 1, len(shoot))
    places = np.interp(np.linspace(0, 1, count), along, shoot)
    turns = np.resize([1, -1], count) * rng.uniform(0.45, 1.15, count)
    turns[-1] *= 0.2
    return list(zip(places, np.exp(1j * (np.angle(np.gradient(places)) + turns)), strict=True))


def _leaf_pose(start: complex, direction: complex, length: float, rng: Generator) -> Floats:
    """A leaf is seldom seen flat on, so it is narrowed and skewed. It stays within the square."""
    tip = start + direction * length
    along = complex(*np.clip([tip.real, tip.imag], 0.04, 0.96)) - start
    across = 1j * along * rng.choice([-1, 1]) * cmath.rect(rng.uniform(0.5, 1), rng.normal(0, 0.25))
    return np.array([across, -along, start + 0.48 * along]).view(float).reshape(3, 2).T


@cache
def _leaf(kind: int) -> Sprite:
    along, width = np.linspace(0, 1, 200), _HALF_WIDTHS[kind]
    outline = width * np.sin(np.pi * along**0.8) ** 0.9 * (1 - 0.2 * along**4)
    margin = np.stack([outline * (1 + 0.05 * kind * (along * 16 % 1)), along], axis=1)
    tips = margin[40:180:22] * (0.92, 1)
    veins = [vein((0, max(0, y - 0.9 * x)), (x, y), 0.008, 0.01) for x, y in tips.tolist()]
    return Sprite("leaf", partial(draw_species, Species(margin, veins, _GREENS, _VEIN), kind))


_TREES = [
    drawn_designs(partial(draw_twig, kind), range(kind, 48, len(_HALF_WIDTHS)))
    for kind in range(len(_HALF_WIDTHS))
]
