"""A cut-out picture that can be laid onto another at any size and angle."""

import math
from collections.abc import Callable
from functools import cache, cached_property, lru_cache

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.resize import extent, resized

LARGEST_SIDE = 1024


class Sprite:
    """`picture(side)` gives it as RGBA, fitted into a square of about that side.

    It is drawn at `usual_side` at least, so that fine lines are right in its smaller copies.
    """

    def __init__(self, name: str, picture: Callable[[int], Pixels], usual_side: int = 128) -> None:
        self.name, self._picture, self._usual_side = name, picture, usual_side
        self._small = cache(self._premultiplied)

    def at_least(self, side: float) -> Pixels:
        """Premultiplied RGBA, in a square whose side is the next power of two."""
        level = min(1 << math.ceil(math.log2(max(side, 8))), LARGEST_SIDE)
        return self._small(level) if level <= self._usual_side else _large(self, level)

    def _premultiplied(self, side: int) -> Pixels:
        return resized(self._usual if side <= self._usual_side else self._drawn(side), (side, side))

    def _drawn(self, side: int) -> Pixels:
        return cv2.cvtColor(self._picture(side), cv2.COLOR_RGBA2mRGBA)

    @cached_property
    def _usual(self) -> Pixels:
        return self._drawn(self._usual_side)

    @cached_property
    def area(self) -> float:
        """The share of its square that it hides."""
        return cv2.mean(self.at_least(self._usual_side))[3] / 255

    def lay(self, canvas: Pixels, pose: Floats, gains: Floats | None = None) -> None:
        """Put it over a premultiplied RGBA canvas, with each channel multiplied by its gain.

        `pose` is the affine map (2, 3) from a unit square about the origin to the canvas's pixels.
        """
        (a, b, x), (c, d, y) = pose.tolist()
        across, down = (abs(a) + abs(b)) / 2 + 1, (abs(c) + abs(d)) / 2 + 1
        left, top = max(0, int(x - across)), max(0, int(y - down))
        under = canvas[top : max(0, int(y + down) + 1), left : max(0, int(x + across) + 1)]
        if not under.size:
            return
        picture = self.at_least(math.sqrt(abs(a * d - b * c)))
        side = len(picture)
        middle = (side - 1) / 2 / side
        x, y = x - left - 0.5 - middle * (a + b), y - top - 0.5 - middle * (c + d)
        warp = np.array([(a / side, b / side, x), (c / side, d / side, y)])
        over = cv2.warpAffine(picture, warp, under.shape[1::-1])
        over = over if gains is None else cv2.multiply(over, gains)
        clear = cv2.merge([cv2.bitwise_not(cv2.extractChannel(over, 3))] * 4)
        cv2.add(cv2.multiply(under, clear, scale=1 / 255), over, under)


@lru_cache(maxsize=32)
def _large(sprite: Sprite, side: int) -> Pixels:
    """There are hundreds of sprites, so only the latest large pictures are kept."""
    return sprite._premultiplied(side)


def in_square(pixels: Pixels, alpha: Pixels) -> Pixels:
    """RGBA of the opaque part, in the middle of a transparent square."""
    cut = np.dstack([pixels, alpha])[extent((alpha > 127).view(np.uint8))]
    height, width = cut.shape[:2]
    rows, columns = max(0, width - height) // 2, max(0, height - width) // 2
    return np.pad(cut, ((rows, rows), (columns, columns), (0, 0)))
