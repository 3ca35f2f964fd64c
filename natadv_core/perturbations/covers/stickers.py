"""Stickers: small, printed and tilted. Some are bleached or torn."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.errors import InputError, naming
from natadv_core.imaging.codecs import decode_image, is_cutout
from natadv_core.imaging.noise import fractal
from natadv_core.imaging.resize import extent, shrink
from natadv_core.io.files import read_bytes
from natadv_core.masks.plane import Plane
from natadv_core.perturbations.covers.artwork import Artwork
from natadv_core.perturbations.covers.lighting import CastShadow
from natadv_core.perturbations.covers.pieces import Pieces, drawn_designs
from natadv_core.perturbations.drawing import mix, to_rgba
from natadv_core.perturbations.sprite import LARGEST_SIDE, Sprite, in_square

_PAPER, _BLEACHED, _DIRT = (232, 229, 220), (218, 222, 224), (112, 102, 88)
_ASPECTS = (1, 1, 1, 0.7, 0.75, 1.35, 1.45, 1.5, 1.6, 2, 2.6, 3.2)  # width over height
_APART = 0.5  # neighbours in a cluster, where the sign's radius is 1
_LEAST_AREA = 0.02


class Stickers(Pieces):
    """They lie wholly on the sign, and may overlap each other."""

    name, sides, most_tilt = "sticker", (0.14, 0.3), 35
    shadow = CastShadow(drop=0.0012, softness=0.001, depth=0.35)

    def place(self, plane: Plane, spot: complex, span: complex) -> tuple[complex, complex]:
        return plane.inside(spot, 0.55 * abs(span)), span

    def likely_spots(self, rng: Generator, count: int) -> Floats:
        """People reach the lower part best, and stick theirs beside one that is there."""
        tries = (count, 4)
        free = rng.uniform(0.35, 1.1, tries) ** 0.5 * np.exp(
            1j * rng.vonmises(np.pi / 2, 1.3, tries)
        )
        steps = rng.uniform(0.8, 1.2, tries) * _APART * np.exp(2j * np.pi * rng.random(tries))
        spots = free[:, 0].copy()
        for n in range(1, count):
            offers = spots[rng.integers(n)] + steps[n] if rng.random() < 0.6 else free[n]
            offers = offers / abs(offers).clip(1)
            room = abs(offers[:, None] - spots[:n]).min(axis=1).clip(0, 0.8 * _APART)
            spots[n] = offers[room.argmax()]
        return np.asarray(spots)


def stickers(ratio: float, files: Sequence[Path] = ()) -> Stickers:
    """natadv's own designs, or else the pictures in `files`."""
    return Stickers(ratio, [[_from_file(path) for path in files] or _DESIGNS])


def _from_file(path: Path) -> Sprite:
    """The whole picture, or its opaque part if it is cut out."""
    with naming(f"`sticker=` {path}"):
        pixels, alpha = decode_image(read_bytes(path))
        if alpha is None or not is_cutout(alpha):
            alpha = np.full(pixels.shape[:2], 255, np.uint8)
        solid = (alpha > 127).view(np.uint8)
        box = extent(solid)
        longest = max(solid[box].shape)
        if np.count_nonzero(solid) <= _LEAST_AREA * longest**2:
            raise InputError("it is transparent, or too thin to show; give a more solid picture")
    size = [max(1, side * LARGEST_SIDE // longest) for side in solid[box].shape[::-1]]
    square = in_square(shrink(pixels[box], size), shrink(alpha[box], size))
    return Sprite(path.name, lambda _: square)


def draw_sticker(rng: Generator, side: int) -> Pixels:
    round_ = rng.random() < 0.22
    aspect = 1 if round_ else rng.choice(_ASPECTS)
    size = (0.84 if 0.9 < aspect < 1.1 else 0.97) * np.array([min(1, aspect), min(1, 1 / aspect)])
    corner = size.min() / 2 if round_ else rng.choice([0.004, 0.004, 0.03, 0.07])
    depth = _depth_inside(size, corner, side)
    border = rng.choice([0, 0, 0.025, 0.04])
    colour = Artwork(rng, side, tuple(size - 2 * border)).compose(round_)
    if border:
        colour = mix(colour, _PAPER, (border - depth) * side + 0.5)
    colour, left = _aged(colour, depth, rng)
    return to_rgba(colour, (depth * side + 0.5).clip(0, 1) * left)


def _depth_inside(size: Floats, corner: float, side: int) -> Floats:
    """Each pixel's distance from the edge of a rounded rectangle. It is negative outside."""
    places = abs((np.arange(side, dtype=np.float32) + 0.5) / side - 0.5)
    x, y = np.meshgrid(*(places - float(length / 2 - corner) for length in size))
    outside = cv2.magnitude(x.clip(0), y.clip(0)) + np.maximum(x, y).clip(None, 0)
    return np.asarray(float(corner) - outside)


def _aged(colour: Floats, depth: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """The print after sun, dirt and fingernails, and how much of the sticker is left."""
    side, age = len(depth), rng.random()
    cloud, ragged = fractal(rng, side, (3, 3), 0.5), fractal(rng, side, (4, 4), 0.5)
    # Reds and yellows go first, so an old print turns pale blue.
    bleaching = np.interp(age, (0, 0.5, 0.8, 1), (0.03, 0.15, 0.55, 0.88))
    blue = colour[..., :1] * np.array([1, 1, 0.9], np.float32) + np.array([0, 8, 36], np.float32)
    colour = colour + (np.maximum(colour, blue) - colour) * np.float32(bleaching)
    colour = mix(colour, _BLEACHED, bleaching * (1 + 0.12 * cloud))
    left = np.ones_like(depth)
    if rng.random() < 0.1 + 0.35 * age:
        # A tear takes the print off first, and leaves a margin of bare paper.
        places, angle = np.linspace(-0.5, 0.5, side, dtype=np.float32), rng.uniform(0, 2 * np.pi)
        slope = np.cos(angle) * places + np.sin(angle) * places[:, None]
        whole = rng.uniform(0.08, 0.35) - slope + 0.04 * ragged
        bare = rng.choice([0.04, 0.1, 0.35]) * (1 + 0.6 * cloud)
        colour, left = mix(colour, _PAPER, (bare - whole) * side), (whole * side).clip(0, 1)
    grime = age * (0.3 * np.exp(depth.clip(0) / -0.02) + 0.05 + 0.04 * ragged)
    sheen = rng.uniform(0.9, 1) + 0.02 * cloud + 0.015 * fractal(rng, side, (40, 40), 0.9)
    return mix(colour, _DIRT, grime) * sheen[..., None], left


_DESIGNS = drawn_designs(draw_sticker, range(192))
