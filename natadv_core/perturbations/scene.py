"""A sign in its photo: where it is, how it is lit, and how sharp the camera was."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.measures.legibility import Legibility

_SURVEY_SIDE = 48
_SHARPEST = 0.3
_PROBES = (0.7, 1.8)


@dataclass(frozen=True)
class Patch:
    """New pixels for a rectangle of the photo."""

    top: int
    left: int
    pixels: Pixels


@dataclass(frozen=True)
class Light:
    white: Floats
    """How white paint appears, in RGB from 0 to 255."""
    black: Floats
    shade: Floats
    """A coarse map over the sign's box: 1 in full light, less in shadow."""


@dataclass(frozen=True, eq=False)
class Scene:
    pixels: Pixels
    mask: Mask
    source: "Scene | None" = None
    """The scene that this one is a smaller copy of. Light and blur are measured there."""

    @classmethod
    def whole(cls, pixels: Pixels) -> "Scene":
        """For what falls on the backdrop as it does on the sign."""
        return cls(pixels, np.ones(pixels.shape[:2], bool))

    @property
    def root(self) -> "Scene":
        return self if self.source is None else self.source.root

    @cached_property
    def box(self) -> tuple[slice, slice]:
        """The rows and columns that the sign spans."""
        return extent(self.mask.view(np.uint8))

    @cached_property
    def size(self) -> tuple[int, int]:
        """The box's height and width."""
        rows, columns = self.box
        return rows.stop - rows.start, columns.stop - columns.start

    @cached_property
    def face(self) -> Pixels:
        """The pixels of the box."""
        return self.pixels[self.box]

    @cached_property
    def legibility(self) -> Legibility:
        return Legibility(self.pixels, self.mask)

    def with_patch(self, patch: Patch) -> Pixels:
        """A copy of the photo that takes the patch inside the mask, and nowhere else."""
        height, width = patch.pixels.shape[:2]
        region = slice(patch.top, patch.top + height), slice(patch.left, patch.left + width)
        canvas = self.pixels.copy()
        cv2.copyTo(patch.pixels, self.mask.view(np.uint8)[region], canvas[region])
        return canvas

    def scaled(self, scale: float) -> "Scene":
        size = [max(1, round(length * scale)) for length in self.mask.shape[::-1]]
        cover = shrink(self.mask * np.uint8(255), size)
        return Scene(shrink(self.pixels, size), cover >= (int(cover.max()) + 1) // 2, self)

    def cropped(self) -> "Scene":
        return Scene(self.face.copy(), self.mask[self.box].copy(), self)

    def squared(self, side: int) -> "Scene":
        """The sign's box, stretched to the square that a network takes."""
        cover = shrink(self.mask[self.box] * np.uint8(255), (side, side))
        return Scene(shrink(self.face, (side, side)), cover > int(cover.max()) // 2)

    def centrality(self, side: int, spread: float) -> Floats:
        """(side, side) over the box: 1 at the sign's centroid, less toward its rim, 0 off it."""
        cover = shrink(self.mask[self.box] * np.uint8(255), (side, side)) + np.float32(1e-3)
        cover /= cover.max()
        places = np.indices((side, side), np.float32)
        offsets = places - (places * cover).sum(axis=(1, 2), keepdims=True) / cover.sum()
        return np.asarray(cover * np.exp((offsets**2).sum(axis=0) / cover.sum() / -2 / spread**2))

    @cached_property
    def light(self) -> Light:
        """Read the light off the sign itself: any bright paint has one channel close to white's."""
        if self.source is not None:
            return self.source.light
        size = (_SURVEY_SIDE, _SURVEY_SIDE)
        face = shrink(self.face, size).astype(np.float32)
        cover = shrink(self.mask[self.box] * np.uint8(255), size)
        inner = cv2.erode(cover, np.ones((3, 3), np.uint8))
        inside = inner >= inner.max()
        value, paint = face.max(axis=2) * inside, face[inside]
        level = max(_quantile(value[inside], 0.95), 8)
        pale = paint[paint.min(axis=1) > 0.6 * level]
        cast = (pale.sum(axis=0) + 30 * level) / (pale.sum(axis=0).max() + 30 * level)
        cast = cast.clip(0.8)  # beyond that, it is more likely pale paint than coloured light
        floor = min(_quantile(paint.min(axis=1), 0.03), 0.35 * level)
        nearby = cv2.dilate(value, np.ones((15, 15), np.uint8))  # wide enough to span a symbol
        shade = cv2.GaussianBlur((nearby / level).clip(0.45, 1), (0, 0), 3)
        return Light(np.asarray(level * cast, np.float32), np.full(3, floor, np.float32), shade)

    @cached_property
    def blur(self) -> float:
        """The photo's blur as a Gaussian sigma in pixels, from how more blur flattens edges."""
        if self.source is not None:
            return max(_SHARPEST, self.source.blur * max(self.size) / max(self.source.size))
        step = math.ceil(max(self.size) / 768)
        size = [max(1, side // step) for side in self.size[::-1]]
        grey = shrink(cv2.cvtColor(self.face, cv2.COLOR_RGB2GRAY), size)
        inner = cv2.erode(shrink(self.mask[self.box] * np.uint8(255), size), np.ones((7, 7)))
        inside = inner >= inner.max()
        fine, coarse = (_steepest(grey, inside, sigma) for sigma in _PROBES)
        # An edge blurred by s, then by p, has a slope in proportion to 1 / sqrt(s^2 + p^2).
        ratio = np.maximum((fine / coarse) ** 2, 1.1)
        variance = float(np.mean((_PROBES[1] ** 2 - ratio * _PROBES[0] ** 2) / (ratio - 1))) - 0.3
        return max(_SHARPEST, min(step * math.sqrt(max(variance, 0)), max(self.size) / 40))


def extent(values: Pixels, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns that hold all that is not zero, and up to `margin` more each way."""
    left, top, width, height = cv2.boundingRect(values)
    rows = slice(max(0, top - margin), top + height + margin)
    return rows, slice(max(0, left - margin), left + width + margin)


def blurred(pixels: Pixels, sigma: float) -> Pixels:
    """A Gaussian blur. A wide one is made on a smaller copy, so its cost does not grow."""
    if sigma < 6:
        return cv2.GaussianBlur(pixels, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
    small = shrink(pixels, [max(1, round(side * 3 / sigma)) for side in pixels.shape[1::-1]])
    return cv2.resize(blurred(small, 2.96), pixels.shape[1::-1])


def shrink(pixels: Pixels, size: Sequence[int]) -> Pixels:
    """Resize to (width, height) without aliasing. Halving first is much the faster way down."""
    while min(pixels.shape[1] // size[0], pixels.shape[0] // size[1]) >= 4:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    growing = size[0] > pixels.shape[1] or size[1] > pixels.shape[0]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR if growing else cv2.INTER_AREA)


def _steepest(grey: Pixels, inside: Mask, sigma: float) -> Floats:
    """The slope of the strongest edges after a blur: across, and down."""
    soft = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma)
    slopes = [cv2.Sobel(soft, cv2.CV_32F, dx, 1 - dx, ksize=1)[inside] for dx in (1, 0)]
    return np.array([_quantile(np.abs(slope), 0.997) + 1e-3 for slope in slopes])


def _quantile(values: Floats, share: float) -> float:
    """np.quantile's first call imports numpy.ma, which is a tenth of a whole run on one image."""
    rank = round(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])
