"""Resizing, cropping and blurring, at a cost that stays low on large photos."""

from collections.abc import Sequence

import cv2

from natadv_core.arrays import Pixels


def shrink(pixels: Pixels, size: Sequence[int]) -> Pixels:
    """Resize to (width, height) without aliasing. Halving first is much the faster way down."""
    while min(pixels.shape[1] // size[0], pixels.shape[0] // size[1]) >= 4:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    growing = size[0] > pixels.shape[1] or size[1] > pixels.shape[0]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR if growing else cv2.INTER_AREA)


def resized(pixels: Pixels, size: Sequence[int]) -> Pixels:
    """As `shrink`, but an image of that size already is not copied."""
    return pixels if pixels.shape[1::-1] == tuple(size) else shrink(pixels, size)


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
