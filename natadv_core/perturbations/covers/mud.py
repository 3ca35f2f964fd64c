"""Mud: splashes that wheels throw up from below."""

import cmath

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.noise import fractal
from natadv_core.imaging.resize import blurred
from natadv_core.masks.plane import Plane
from natadv_core.perturbations.covers.pieces import Pieces, drawn_designs
from natadv_core.perturbations.drawing import Stencil, mix, to_rgba

_DRY, _WET = np.array([146, 128, 98], np.float32), (72, 58, 40)


class Mud(Pieces):
    """A splash is thickest at the lower rim, and thins upward into droplets."""

    name, sides, most_tilt = "mud", (0.55, 0.95), 14

    def likely_spots(self, rng: Generator, count: int) -> Floats:
        """Side by side, along the rim."""
        across = (rng.random() + 0.382 * np.arange(count)) % 1
        return np.asarray(2 * across - 1 + 1j * rng.uniform(-1, 1, count))

    def place(self, plane: Plane, spot: complex, span: complex) -> tuple[complex, complex]:
        """The spot is a place on the lower rim, and how high the splash reaches."""
        foot = plane.rim(1j * cmath.exp(-0.9j * spot.real))
        return 0.75 * foot.real + 1j * foot.imag - 1j * span * (0.42 - 0.08 * spot.imag), span


def mud(ratio: float) -> Mud:
    return Mud(ratio, [_DESIGNS])


def draw_splash(rng: Generator, side: int) -> Pixels:
    lean = rng.normal(0, 0.16)
    drops = _roughened(_drops(rng, side, lean), rng)
    x, y = np.meshgrid(*[np.linspace(0, 1, side, dtype=np.float32)] * 2)
    spray = (1 - np.hypot((x - 0.5) / 0.48, (y - 0.7) / (0.6 - np.float32(0.3) * (y > 0.7)))).clip(
        0
    )
    clots, grit = fractal(rng, side, (7, 5), 0.72), fractal(rng, side, (60, 60), 0.9)
    film = spray * (0.55 + 0.22 * clots + 0.14 * grit).clip(0)
    thickness = drops * (1.7 + 0.45 * clots + 0.25 * grit).clip(0.5) + film
    thickness += 1.6 * blurred(drops, side / 90) ** 2
    colour = mix(_DRY, _WET, rng.uniform(0.15, 0.3) * thickness + 0.1 * clots)
    relief = cv2.Sobel(blurred(thickness, side / 400), cv2.CV_32F, 0, 1) * (side / 5000)
    shading = 1 + relief.clip(-0.2, 0.2) + 0.05 * grit
    return to_rgba(colour * shading[..., None], 1 - np.exp(-thickness))


def _drops(rng: Generator, side: int, lean: float) -> Floats:
    """Drops fly in a few jets. Far ones are small, fast ones are long, and large ones run down."""
    count, stencil = 650, Stencil(side)
    jets = rng.normal(lean, 0.45, 9)
    angles = rng.choice(jets, count) + rng.normal(0, 1, count) * rng.choice([0.05, 0.35], count)
    headings, flights = -1j * np.exp(1j * angles), 0.9 * rng.beta(1.1, 2.2, count)
    places = 0.5 + 0.88j + rng.normal(0, 0.17, count) * (1 - flights) + headings * flights
    widths = (0.004 * (1 + rng.pareto(1.15, count))).clip(0, 0.075 * (1 - flights) ** 2.2)
    tails = widths * rng.exponential(0.8, count)
    runs = (widths > 0.025) * (rng.random(count) < 0.4) * rng.uniform(0.05, 0.16, count)
    for place, heading, width, tail, run in zip(places, headings, widths, tails, runs, strict=True):
        if max(abs(place.real - 0.5), abs(place.imag - 0.5)) < 0.48 - width:
            body = place + heading * tail * np.array([0, 0.3, 0.7, 1.2])
            stencil.stroke(body, width * np.array([1, 0.6, 0.3, 0.3]))
            if run:
                stencil.stroke([place, place + 1j * run], 0.008, 0.7)
    return stencil.cover()


def _roughened(cover: Floats, rng: Generator) -> Floats:
    """Push each outline about a little, so that no drop is a circle."""
    side = len(cover)
    grid = np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2)
    x, y = (axis + side * 0.0032 * fractal(rng, side, (26, 26), 0.55) for axis in grid)
    return cv2.remap(cover, x, y, cv2.INTER_LINEAR)


_DESIGNS = drawn_designs(draw_splash, range(32))
