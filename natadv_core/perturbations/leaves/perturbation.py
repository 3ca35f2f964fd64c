"""A leaf as a perturbation.

A row of parameters is: which leaf; its centre x and y, as shares of the sign's box; its area
ratio, which is the square that holds it over the sign's area; and its angle in degrees.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.choices import LEAF_SPECIES, LEAST_LEAF
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import Patch, SignImage
from natadv_core.errors import InputError
from natadv_core.imaging.resize import blurred
from natadv_core.perturbations.base import Legible, Painter
from natadv_core.perturbations.leaves.leaf import Leaf

LEAF, X, Y, RATIO, ANGLE = range(5)
NO_FIT = "no leaf fits wholly on the sign; give smaller `ratios=`, or check the mask"
_SHADOW_DROP, _SHADOW_BLUR, _SHADOW_DEPTH = 0.025, 0.02, 0.45  # the first two in leaf sides


@dataclass(frozen=True)
class Leaves:
    """One fallen leaf, which may be any of `leaves`."""

    leaves: Sequence[Leaf]
    ratios: tuple[float, float]
    """The least and the greatest area ratio that a free search may use."""
    angles: Sequence[float] | None = None
    """The only angles that it may use, if it is restricted."""
    name = "leaves"

    @property
    def strength(self) -> float:
        return self.ratios[1]

    def painter(self, sign: SignImage, rng: Generator) -> Painter:
        return _LeafPainter(self.leaves, sign)

    def space(self, sign: SignImage) -> LeafSpace:
        return LeafSpace(self, sign)


def bundled_leaves(ratio: float) -> Leaves:
    """Any bundled species, up to that area ratio."""
    return Leaves(_species(), (LEAST_LEAF, ratio))


@cache
def _species() -> list[Leaf]:
    return [Leaf.load(name) for name in LEAF_SPECIES]


class _LeafPainter:
    def __init__(self, leaves: Sequence[Leaf], sign: SignImage) -> None:
        self._leaves, self._sign = leaves, sign
        light = sign.light
        lighting = np.c_[np.diag(light.white - light.black), light.black] / 255
        lit = partial(_lit_sprite, lighting, sign.blur, int(np.count_nonzero(sign.mask)))
        self._sprite = lru_cache(maxsize=2)(lit)  # a grid moves one sprite about

    def __call__(self, parameters: Floats) -> Iterator[Patch]:
        sign, shade = self._sign, self._sign.light.shade
        centres = parameters[:, [Y, X]] * sign.size + (sign.box[0].start, sign.box[1].start)
        cells = (parameters[:, [Y, X]] * len(shade)).astype(int).clip(0, len(shade) - 1)
        places = centres.round().astype(int).tolist()
        for row, (y, x), light in zip(
            parameters.tolist(), places, shade[*cells.T].tolist(), strict=True
        ):
            colour, clear, (up, back) = self._sprite(self._leaves[int(row[LEAF])], *row[RATIO:])
            top, left = max(0, y - up), max(0, x - back)
            under = sign.pixels[top : y - up + len(clear), left : x - back + clear.shape[1]]
            if under.shape != clear.shape:  # it overhangs the photo
                down, across = top - y + up, left - x + back
                cut = np.s_[down : down + len(under), across : across + under.shape[1]]
                colour, clear = colour[cut], clear[cut]
            if under.size:
                through = cv2.multiply(under, clear, scale=1 / 255)
                yield Patch(top, left, cv2.addWeighted(through, 1, colour, light, 0, through))
            else:
                yield Patch(0, 0, sign.pixels[:1, :1])


def _lit_sprite(
    lighting: Floats, blur: float, area: int, leaf: Leaf, ratio: float, angle: float
) -> tuple[Pixels, Pixels, list[int]]:
    """The light that the leaf adds, the share that passes it and its shadow, and its centre."""
    side = math.sqrt(ratio * area)
    radius = math.ceil(0.78 * side + 2 * blur + 1)
    sprite = _soften(leaf.sprite(side, angle, radius), blur)
    alpha: Pixels = cv2.extractChannel(sprite, 3)
    shadow = np.roll(_soften(alpha, _SHADOW_BLUR * side), round(_SHADOW_DROP * side), axis=0)
    lit = cv2.convertScaleAbs(shadow, alpha=-_SHADOW_DEPTH, beta=255)
    clear: Pixels = cv2.multiply(~alpha, lit, scale=1 / 255)
    left, top, width, height = cv2.boundingRect(~clear)
    used = np.s_[top : top + max(1, height), left : left + max(1, width)]
    colour = cv2.transform(sprite[used], lighting)
    return colour, cv2.cvtColor(clear[used], cv2.COLOR_GRAY2RGB), [radius - top, radius - left]


def _soften(pixels: Pixels, sigma: float) -> Pixels:
    return pixels if sigma < 0.45 else blurred(pixels, sigma)


class LeafSpace:
    """Every move keeps the leaf wholly on the sign."""

    legibility_price = 0.2

    def __init__(self, leaves: Leaves, sign: SignImage) -> None:
        self._leaves, self._sign = leaves, sign
        self._area = np.count_nonzero(sign.mask)
        self._inside = np.pad(sign.mask[sign.box], 1)
        weights = sign.centrality(32, spread=np.inf)
        cells = (np.indices(weights.shape)[::-1] + 0.5) / len(weights)
        self._centre = (cells * weights).sum(axis=(1, 2)) / weights.sum()
        most = max(len(leaf.points) for leaf in leaves.leaves)
        points = [np.resize(leaf.points, (most, 2)) for leaf in leaves.leaves]
        self._points = np.array(points) @ (1, 1j)

    def fits(self, rows: Floats) -> Mask:
        height, width = self._sign.size
        pose = np.sqrt(rows[:, RATIO] * self._area) * np.exp(-1j * np.radians(rows[:, ANGLE]))
        centres = (rows[:, X] * width).round() + 1j * (rows[:, Y] * height).round()
        points = self._points[rows[:, LEAF].astype(int)] * pose[:, None] + centres[:, None]
        y, x = (points.imag + 1).clip(0, height + 1), (points.real + 1).clip(0, width + 1)
        return np.asarray(self._inside[y.astype(int), x.astype(int)].all(axis=1))

    def draw(self, rng: Generator, legible: Legible | None = None) -> Floats:
        """A leaf of the greatest ratio, unless none so large fits."""
        rows = self._anywhere(rng, 8)
        rows[:, RATIO] = self._leaves.strength
        return np.asarray((rows if len(rows := self._settled(rows)) else self.start(rng, 1))[0])

    def start(self, rng: Generator, count: int) -> Floats:
        for tries in (4 * count, 200 * count):
            if len(rows := self._settled(self._anywhere(rng, tries))):
                return rows[:count]
        raise InputError(NO_FIT)

    def vary(self, parameters: Floats, rng: Generator, count: int) -> Floats:
        """Nudge the leaf, turn it, swap it, or drop another one anywhere."""
        rows, fresh = np.tile(parameters, (count, 1)), self._anywhere(rng, count)
        steps = rng.normal(size=(count, 4)) * (0.06, 0.06, 0.25, 25)
        steps *= rng.choice([0.3, 1.0], (count, 1)) * (rng.random((count, 4)) < 0.7)
        rows[:, [X, Y, ANGLE]] += steps[:, [0, 1, 3]]
        rows[:, RATIO] *= np.exp(steps[:, 2])
        renewed = rng.random((count, 5)) < (0.15, 0, 0, 0, 0.15)
        return self._settled(np.where(renewed | (rng.random((count, 1)) < 0.35), fresh, rows))

    def _anywhere(self, rng: Generator, count: int) -> Floats:
        low, high = np.sqrt(self._leaves.ratios)
        rows = rng.uniform((0, 0, 0, low, 0), (len(self._points), 1, 1, high, 360), (count, 5))
        rows[:, LEAF], rows[:, RATIO] = np.floor(rows[:, LEAF]), rows[:, RATIO] ** 2
        return rows

    def _settled(self, rows: Floats) -> Floats:
        """Slide each leaf toward the middle until it fits. Those that never do are dropped."""
        rows[:, RATIO] = rows[:, RATIO].clip(*self._leaves.ratios)
        rows[:, ANGLE] %= 360
        if self._leaves.angles is not None:
            angles = np.array(self._leaves.angles)
            rows[:, ANGLE] = angles[np.cos(np.radians(rows[:, ANGLE, None] - angles)).argmax(1)]
        shares = np.array([1, 0.92, 0.82, 0.7, 0.55, 0.4, 0.2, 0])[:, None]
        slides = np.repeat(rows[:, None], len(shares), axis=1)
        slides[..., [X, Y]] = self._centre + (slides[..., [X, Y]] - self._centre) * shares
        fitting = self.fits(slides.reshape(-1, 5)).reshape(len(rows), -1)
        return np.asarray(slides[np.arange(len(rows)), fitting.argmax(1)][fitting.any(1)])

    def weaken(self, parameters: Floats, share: float) -> Floats:
        smaller = parameters.copy()
        smaller[RATIO] = max(parameters[RATIO] * share, self._leaves.ratios[0])
        return smaller if self.fits(smaller[None])[0] else parameters

    def strength(self, parameters: Floats) -> float:
        return float(parameters[RATIO])

    def describe(self, parameters: Floats) -> Record:
        (rows, columns), (height, width) = self._sign.box, self._sign.size
        x, y = columns.start + parameters[X] * width, rows.start + parameters[Y] * height
        return {
            "leaf": self._leaves.leaves[int(parameters[LEAF])].name,
            "center": [round(float(x)), round(float(y))],
            "ratio": round(float(parameters[RATIO]), 4),
            "angle": round(float(parameters[ANGLE]), 1),
        }
