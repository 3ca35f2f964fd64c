"""A sign in its photo, at any size, and the patches that are painted onto it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.imaging.camera import SHARPEST, Light, estimate_blur, estimate_light
from natadv_core.imaging.resize import extent, shrink


@dataclass(frozen=True)
class Patch:
    """New pixels for a rectangle of the photo."""

    top: int
    left: int
    pixels: Pixels


@dataclass(frozen=True, eq=False)
class SignImage:
    """A photo, and the mask of the one sign in it."""

    pixels: Pixels
    mask: Mask
    source: SignImage | None = None
    """The image that this one is a smaller copy of. Light and blur are measured there."""
    focus: Mask | None = None
    """Where the mask covers a whole frame, the part that is the sign."""

    @classmethod
    def whole(cls, pixels: Pixels, focus: Mask | None = None) -> SignImage:
        """For what falls on the backdrop as it does on the sign."""
        return cls(pixels, np.ones(pixels.shape[:2], bool), focus=focus)

    @property
    def root(self) -> SignImage:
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

    def with_patch(self, patch: Patch) -> Pixels:
        """A copy of the photo that takes the patch inside the mask, and nowhere else."""
        height, width = patch.pixels.shape[:2]
        region = slice(patch.top, patch.top + height), slice(patch.left, patch.left + width)
        canvas = self.pixels.copy()
        cv2.copyTo(patch.pixels, self.mask.view(np.uint8)[region], canvas[region])
        return canvas

    def scaled(self, scale: float) -> SignImage:
        size = [max(1, round(length * scale)) for length in self.mask.shape[::-1]]
        focus = None if self.focus is None else _shrunk(self.focus, size)
        return SignImage(shrink(self.pixels, size), _shrunk(self.mask, size), self, focus)

    def cropped(self) -> SignImage:
        return SignImage(self.face.copy(), self.mask[self.box].copy(), self, self.focus)

    def squared(self, side: int) -> SignImage:
        """The sign's box, stretched to the square that a network takes."""
        cover = shrink(self.mask[self.box] * np.uint8(255), (side, side))
        return SignImage(shrink(self.face, (side, side)), cover > int(cover.max()) // 2)

    def centrality(self, side: int, spread: float) -> Floats:
        """(side, side) over the box: 1 at the sign's centroid, less toward its rim, 0 off it."""
        cover = shrink(self.mask[self.box] * np.uint8(255), (side, side)) + np.float32(1e-3)
        cover /= cover.max()
        places = np.indices((side, side), np.float32)
        offsets = places - (places * cover).sum(axis=(1, 2), keepdims=True) / cover.sum()
        return np.asarray(cover * np.exp((offsets**2).sum(axis=0) / cover.sum() / -2 / spread**2))

    @cached_property
    def light(self) -> Light:
        return self.source.light if self.source else estimate_light(self.face, self.mask[self.box])

    @cached_property
    def blur(self) -> float:
        """The photo's blur, as a Gaussian sigma in pixels."""
        if self.source is None:
            return estimate_blur(self.face, self.mask[self.box])
        return max(SHARPEST, self.source.blur * max(self.size) / max(self.source.size))


def _shrunk(mask: Mask, size: list[int]) -> Mask:
    """It is never empty."""
    cover = shrink(mask * np.uint8(255), size)
    return np.asarray(cover >= (int(cover.max()) + 1) // 2)
