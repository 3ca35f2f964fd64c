"""Finding the sign in a crop, with the bundled segmenter."""

import cv2
import numpy as np

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.errors import NoSignError
from natadv_core.masks.snapping import snapped
from natadv_core.runtime.session import HOST, Session
from natadv_core.runtime.weights import bundled

MIN_SIDE = 8
_FINE = 4  # outlines are traced on logits enlarged this many times
_LOOSE = 0.6  # a sign that spans less of the frame than this gets a second, closer look
_NO_SIGN = "no sign found; crop the image to the sign, or give its mask with `mask=`"


class SignFinder:
    """Call it with a crop to get the mask of its main sign."""

    def __init__(self) -> None:
        self._session = Session(bundled("segmenter"), HOST)
        self._side = self._session.inputs[0].shape[-1] or 0

    def __call__(self, pixels: Pixels) -> Mask:
        if min(pixels.shape[:2]) < MIN_SIDE:
            raise NoSignError(f"no sign found: the image is under {MIN_SIDE} px; use a larger one")
        outline, certainty = self._outline(pixels)
        size = np.array(pixels.shape[1::-1])
        low, high = outline.min(axis=0), outline.max(axis=0)
        if ((high - low) / size).min() < _LOOSE:
            margin = 0.2 * (high - low).max()
            left, top = start = np.maximum(low - margin, 0).astype(int)
            right, bottom = np.ceil(np.minimum(high + margin, size)).astype(int)
            outline, certainty = self._outline(pixels[top:bottom, left:right])
            outline += start
        mask = rasterize(snapped(pixels, outline), pixels.shape[:2])
        if certainty < 0.8 or mask.sum() < MIN_SIDE**2 / 2:
            raise NoSignError(_NO_SIGN)
        return mask

    def _outline(self, pixels: Pixels) -> tuple[Floats, float]:
        """The hull of the largest region, as (x, y), and the mean belief inside the hull.

        Signs are convex, so the hull mends gaps, and a ragged region scores low.
        """
        shrinking = min(pixels.shape[:2]) > self._side
        method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
        small = cv2.resize(pixels, (self._side, self._side), interpolation=method)
        (logits,) = self._session.run({"images": small.transpose(2, 0, 1)[None] / np.float32(255)})
        fine = cv2.resize(logits[0, 0], None, fx=_FINE, fy=_FINE) > 0
        regions, _ = cv2.findContours(
            fine.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        largest = max(regions, key=cv2.contourArea, default=None)
        if largest is None or cv2.contourArea(largest) < 0.004 * fine.size:
            raise NoSignError(_NO_SIGN)
        hull = cv2.convexHull(largest)[:, 0] + 0.5
        hull += 0.5 * np.sign(hull - hull.mean(axis=0)) * ((hull < 1) | (hull > len(fine) - 1))
        inside = rasterize(hull / _FINE, logits.shape[2:])
        certainty = float(np.mean(0.5 + 0.5 * np.tanh(logits[0, 0][inside] / 2)))
        return hull / len(fine) * pixels.shape[1::-1], certainty


def rasterize(hull: Floats, shape: tuple[int, ...]) -> Mask:
    """The pixels whose centres lie in a convex polygon.

    OpenCV's fill adds every pixel that the outline touches, which is a tenth of a small sign.
    """
    y, (x0, y0), (x1, y1) = np.arange(shape[0])[:, None] + 0.5, hull.T, np.roll(hull, 1, 0).T
    crosses = (y0 <= y) != (y1 <= y)
    x = x0 + (y - y0) * (x1 - x0) / np.where(y1 == y0, 1, y1 - y0)
    left = np.where(crosses, x, np.inf).min(axis=1, keepdims=True)
    right = np.where(crosses, x, -np.inf).max(axis=1, keepdims=True)
    centres = np.arange(shape[1]) + 0.5
    mask: Mask = (centres >= left) & (centres <= right)
    return mask
