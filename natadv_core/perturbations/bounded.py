"""Perturbations with a few bounded parameters. A row is a strength, then numbers from 0 to 1.

A subclass says how to paint one row and how to describe it. The search space comes from here.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import Patch, SignImage
from natadv_core.imaging.resize import extent
from natadv_core.perturbations.base import Legible, Painter, SearchSpace

type Paint = Callable[[float, Floats], Pixels]
"""From a strength and a point to new pixels for the sign's box."""

_TRIES, _NOTICED = 16, 0.15
NEIGHBOURS = 8  # with so few numbers to vary, screening more costs time and finds no more


@dataclass(frozen=True)
class Bounded(ABC):
    """The base of a perturbation whose parameters are a point in a unit cube."""

    strength: float
    name: ClassVar[str]
    size: ClassVar[int]
    """How many numbers make a point."""
    measure: ClassVar[str]
    """The strength's name in records."""

    @abstractmethod
    def prepare(self, sign: SignImage) -> Paint:
        """Work out once whatever depends on the sign alone."""

    @abstractmethod
    def describe(self, point: Floats) -> Record: ...

    def painter(self, sign: SignImage, rng: Generator) -> Painter:
        return painter_of(sign, self.prepare(sign))

    def space(self, sign: SignImage) -> BoundedSpace:
        return BoundedSpace(self, sign)


@dataclass(frozen=True)
class BoundedSpace(SearchSpace):
    """A search within that cube."""

    perturbation: Bounded
    sign: SignImage

    def draw(self, rng: Generator, legible: Legible | None = None) -> Floats:
        """One that does not miss the sign."""
        rows, small = self.start(rng, _TRIES), self.sign.squared(24)
        paint, inside = self.perturbation.prepare(small), small.mask[small.box]
        for row in rows:
            if (cv2.absdiff(paint(1, row[1:]), small.face)[inside] > 2).mean() >= _NOTICED:
                return np.asarray(row)
        return np.asarray(rows[0])

    def start(self, rng: Generator, count: int) -> Floats:
        points = rng.random((count if self.perturbation.size else 1, self.perturbation.size))
        return np.insert(points, 0, self.perturbation.strength, axis=1).astype(np.float32)

    def vary(self, parameters: Floats, rng: Generator, count: int) -> Floats:
        """Nudge some of the numbers, a little or a lot, or start anew."""
        shape = (min(count, NEIGHBOURS) if self.perturbation.size else 0, self.perturbation.size)
        steps = rng.normal(size=shape) * rng.choice([0.04, 0.12, 0.3], (shape[0], 1))
        points = (parameters[1:] + steps * (rng.random(shape) < 0.6)).clip(0, 1)
        points = np.where(rng.random((shape[0], 1)) < 0.25, rng.random(shape), points)
        return np.insert(points, 0, parameters[0], axis=1).astype(np.float32)

    def describe(self, parameters: Floats) -> Record:
        strength = {self.perturbation.measure: round(float(parameters[0]), 4)}
        return strength | self.perturbation.describe(parameters[1:].astype(float))


def painter_of(sign: SignImage, paint: Paint) -> Painter:
    """For rows that are a strength and then a point."""
    top, left = sign.box[0].start, sign.box[1].start
    return lambda rows: (
        Patch(top, left, paint(float(row[0]), row[1:]) if row[0] else sign.face) for row in rows
    )


def overlaid(face: Pixels, layer: Pixels, cover: Pixels, opacity: float = 1) -> Pixels:
    """The face, seen through a layer of the same size wherever the cover reaches."""
    result, reached = face.copy(), extent(cover)
    if cover[reached].size:
        share = cover[reached] * np.float32(1 / 255)
        share *= opacity
        cv2.blendLinear(layer[reached], face[reached], share, 1 - share, result[reached])
    return result


def polygon_cover(corners: Floats, size: tuple[int, int], softness: float) -> Pixels:
    """How much of each pixel a convex polygon covers, to 255. Lengths are shares of the sides."""
    side = int(min(max(1.6 / softness, 16), 512))  # the edge is about a pixel and a half wide
    canvas = np.zeros((side, side), np.uint8)
    fixed = ((corners * side - 0.5) * 16).round().astype(np.int32)
    cv2.fillConvexPoly(canvas, fixed, (255,), cv2.LINE_8, shift=4)
    kernel = _gaussian(max(0.5, softness * side))
    near = extent(canvas, margin=kernel.size // 2 + 1)
    canvas[near] = cv2.sepFilter2D(canvas[near], -1, kernel, kernel)
    return cv2.resize(canvas, size[::-1])


@lru_cache(maxsize=64)
def _gaussian(sigma: float) -> Floats:
    """The weights of GaussianBlur on 8 bits. sepFilter2D applies them in a third of its time."""
    reach = round(6 * sigma + 1) // 2
    point = np.pad(np.array([[255]], np.uint8), ((0, 0), (reach, reach)))
    weights = cv2.GaussianBlur(point, (point.size, 1), sigma, borderType=cv2.BORDER_REPLICATE)[0]
    kernel = weights / np.float32(256)
    kernel[reach] += 1 - kernel.sum()
    return np.asarray(kernel)
