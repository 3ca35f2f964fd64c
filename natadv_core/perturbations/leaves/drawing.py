"""Drawing an autumn leaf: outline, veins, mottling, spots and relief."""

import zlib
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.noise import fractal
from natadv_core.perturbations.drawing import mix, to_rgba
from natadv_core.perturbations.leaves.species import SPECIES, Species

_MIDRIB = np.stack([np.zeros(24), np.linspace(0, 1, 24)], axis=1)
_STALK = np.stack([0.05 * np.linspace(1, 0, 8) ** 2, np.linspace(-0.17, 0.02, 8)], axis=1)


@cache
def draw_leaf(name: str, side: int) -> Pixels:
    """RGBA, tip up, filling a square. A species gives the same leaf at every size."""
    return draw_species(SPECIES[name](), zlib.crc32(name.encode()), side)


def draw_species(species: Species, seed: int, side: int) -> Pixels:
    rng = np.random.default_rng(seed)
    blade, stalk, veins = _structure(species, side)
    from_vein = cv2.distanceTransform((veins < 0.2).view(np.uint8), cv2.DIST_L2, 3) / side
    from_edge = cv2.distanceTransform((blade > 0.5).view(np.uint8), cv2.DIST_L2, 3) / side
    colour = _pigment(species, from_vein, from_edge, rng)
    colour = mix(colour, species.vein_colour, 0.8 * veins) * _relief(from_vein, rng)[..., None]
    colour = mix(colour, species.colours[2], stalk * (1 - blade))
    return to_rgba(colour, np.maximum(blade, stalk))


def _structure(species: Species, side: int) -> Floats:
    """How much of each pixel is blade, stalk and vein."""
    outline = np.concatenate([species.margin, species.margin[::-1] * (-1, 1)])

    def bent(points: Floats) -> Floats:  # no leaf is symmetric
        x, y = points.T
        return np.stack([x + 0.035 * np.sin(3.2 * y + x), -y - 0.03 * np.sin(4 * x + 2 * y)], 1)

    extent = bent(np.concatenate([outline, _STALK]))
    centre, scale = (extent.max(0) + extent.min(0)) / 2, 0.98 * side / np.ptp(extent, axis=0).max()

    def placed(points: Floats) -> Floats:
        return np.asarray(((bent(points) - centre) * scale + side / 2) * 16, np.int32)

    def tapered(canvas: Pixels, path: Floats, root: float, tip: float) -> None:
        across = np.gradient(path, axis=0)[:, ::-1] * (1, -1)
        across *= np.linspace(root, tip, len(path))[:, None] / 2 / np.hypot(*across.T)[:, None]
        shape = placed(np.concatenate([path + across, (path - across)[::-1]]))
        cv2.fillPoly(canvas, [shape], (255,), cv2.LINE_AA, 4)

    blade, stalk, veins = layers = np.zeros((3, side, side), np.uint8)
    cv2.fillPoly(blade, [placed(outline)], (255,), cv2.LINE_AA, 4)
    tapered(stalk, _STALK, 0.022, 0.015)
    tapered(veins, _MIDRIB, 0.015, 0)
    for path, width in species.veins:
        tapered(veins, path, width * 0.7, 0)
        tapered(veins, path * (-1, 1), width * 0.7, 0)
    return layers / np.float32(255)


def _pigment(species: Species, from_vein: Floats, from_edge: Floats, rng: Generator) -> Floats:
    """Colour turns first between the veins, and dries from the edge and in spots."""
    side = len(from_vein)
    near_vein, between, dry = species.colours
    cloud, mottle = fractal(rng, side, (4, 4), 0.6), fractal(rng, side, (20, 20), 0.8)
    turned = 0.25 + 6 * from_vein.clip(0, 0.08) + 0.24 * cloud + 0.09 * mottle
    colour = mix(np.array(near_vein, np.float32), between, turned)
    dried = np.exp(from_edge / -0.018) * (0.5 + 0.3 * cloud) + 0.1 * mottle
    spots = (fractal(rng, side, (28, 28), 0.45) + 0.3 * cloud - 2.1) * 2.5
    net = np.exp(np.abs(fractal(rng, side, (26, 26), 0.4)) / -0.09)  # the finest veins
    return mix(colour, dry, dried.clip(0) + spots.clip(0, 0.9) + 0.16 * net)


def _relief(from_vein: Floats, rng: Generator) -> Floats:
    """The blade bulges between its veins and crumples a little, under light from above."""
    side = len(from_vein)
    height = 0.012 * np.tanh(from_vein / 0.04) + 0.012 * fractal(rng, side, (5, 5), 0.45)
    down, across = np.gradient(cv2.GaussianBlur(height, (0, 0), side / 250), 1 / side)
    return np.asarray(0.95 + 0.33 * down + 0.2 * across + 0.04 * fractal(rng, side, (90, 90), 1))
