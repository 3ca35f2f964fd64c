"""Handwritten tags: the paths that a pen or a can takes."""

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.perturbations.drawing import circle, smooth

# A letter's strokes, with commas between. A point is two digits: x, and y from 0 at the top.
# A point that is given twice is a sharp corner.
_LETTERS = {
    "A": "09 30 30 69,06 75",
    "B": "10 19,01 50 62 24 24 75 68 09",
    "C": "62 50 02 08 49 67",
    "D": "11 19,00 62 67 09",
    "E": "61 20 02 44 44 05 09 68",
    "F": "19 10 10 70,05 54",
    "G": "61 30 03 08 59 65 65 35",
    "H": "00 09,60 59,05 74",
    "K": "10 09,60 15 15 79",
    "L": "20 09 09 78",
    "M": "09 10 10 36 36 60 60 79",
    "N": "09 10 10 59 59 70",
    "O": "40 02 07 39 67 62 20",
    "P": "11 19,01 50 73 15",
    "R": "09 10,01 50 62 15 15 79",
    "S": "61 30 02 34 66 49 08",
    "T": "01 70,30 39",
    "U": "00 08 39 67 60 60 69",
    "V": "00 39 39 70",
    "X": "00 69,60 09",
    "Y": "00 14 54 60 60 58 39 08",
    "Z": "01 60 60 09 09 78",
}
_NAMES = (
    "ZEKO KRAS SOER MERO DUNE REKS OSKA TOMB NERO VASK ROKE SEMO BRAK KOMA PESO EKS ZOR MAKO "
    "GROE SNEK HAZE FLUX OKRE DASK TREK YOKE ARSO BONZ CERO KAOZ SEB RUNE MOKER SPOKE ZENTO"
)


def tag_paths(rng: Generator) -> list[Floats]:
    """Strokes of x + iy, which fill the width of a unit square and are centred in it."""
    paths, left, unruly = list[Floats](), 0.0, rng.uniform(0.03, 0.09)
    for number, letter in enumerate(rng.choice(_NAMES.split()).item()):
        height = rng.uniform(0.75, 1.2) * (1.3 if number == 0 else 1)
        width, turn = rng.uniform(0.5, 0.95), np.exp(1j * rng.normal(0, 2 * unruly))
        middle = left + 0.35 * width + 1j * rng.normal(0, unruly)
        for stroke in _LETTERS[letter].split(","):
            digits = np.array([(int(x) - 3, int(y) - 4.5) for x, y in map(tuple, stroke.split())])
            points = digits @ (width / 9, 1j * height / 9)
            paths.append(middle + turn * _by_hand(points, rng, unruly))
        left += width * rng.uniform(0.6, 0.85)
    paths += _flourishes(rng, left)
    slant, stretch = rng.uniform(-0.15, 0.5), rng.uniform(0.8, 1.35)
    paths = [path.real - slant * path.imag + 1j * stretch * path.imag for path in paths]
    pairs = np.concatenate(paths).view(float).reshape(-1, 2)
    centre = (pairs.min(axis=0) + pairs.max(axis=0)) / 2 @ (1, 1j)
    return [(path - centre) / np.ptp(pairs, axis=0).max() + 0.5 + 0.5j for path in paths]


def _by_hand(points: Floats, rng: Generator, unruly: float) -> Floats:
    """A fast hand misses each point, bends straight lines, and often overshoots the end."""
    if len(points) == 2:
        points = np.linspace(points[0], points[1], 3)
    points = points + rng.normal(0, unruly, (len(points), 2)) @ (0.7, 0.7j)
    if rng.random() < 0.3:
        heading = (points[-1] - points[-2]) * np.exp(1j * rng.normal(0, 0.9))
        points = np.append(points, points[-1] + heading * rng.uniform(0.2, 0.6))
    return smooth(points)


def _flourishes(rng: Generator, width: float) -> list[Floats]:
    """An underline, a loop around the name, a halo, and quotation marks."""
    choices = [
        (0.4, [width + 0.2 + 0.2j, width + 0.4 + 0.7j, 0.5 * width + 0.6j, -0.3 + 0.85j]),
        (0.15, [0.7j, width + 0.6j, width + 0.6j, 0.3 + 0.9j, 0.3 + 0.9j, 0.8 * width + 0.95j]),
        (0.12, width / 2 + 0.75 * width * circle(9).real + 0.95j * circle(9).imag),
        (0.2, 0.6 * width - 0.8j + np.tile(0.4 * circle(5).real + 0.14j * circle(5).imag, 2)[:7]),
        (0.35, [width + 0.2 - 0.7j, width + 0.25 - 0.35j]),
        (0.25, [width + 0.35 - 0.7j, width + 0.42 - 0.4j]),
    ]
    return [_by_hand(np.array(path), rng, 0.06) for odds, path in choices if rng.random() < odds]
