"""Putting a layer onto a sign, in the photo's light and at its sharpness."""

from dataclasses import dataclass

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.resize import blurred, extent, shrink

_GREY = np.array([0.3, 0.59, 0.11])
_LEAST_BLUR = 0.4  # a smaller sigma changes next to nothing
_LENS_BLUR, _SURVEY_SIDE = 0.55, 48
_FULL_LIGHT, _MOST_GRAIN = 200, 5


@dataclass(frozen=True)
class CastShadow:
    """The shadow of something that stands off the sign. Lengths are shares of the sign's side."""

    drop: float
    softness: float
    depth: float


class Lighting:
    """Call it with premultiplied RGBA of the size of the sign's box, to get the box's pixels."""

    def __init__(self, sign: SignImage, shadow: CastShadow | None) -> None:
        self._face, self._shadow, self._side = sign.face, shadow, max(sign.size)
        # Scaling a sprite blurs it a little already. A sharpened photo seems finer than its lens.
        self._blur = max(0.8 * sign.blur, _LENS_BLUR * self._side / max(sign.root.size))
        self._levels, self._shade = _levels(sign), _shade(sign)
        # The rim is as soft as any edge in the photo, but nothing beyond the mask may change.
        inside = blurred(np.pad(sign.mask[sign.box] * np.uint8(255), 1), self._blur)[1:-1, 1:-1]
        self._inside = cv2.merge([cv2.addWeighted(inside, 2, inside, 0, -190)] * 4)
        reach = shadow.drop + 3 * shadow.softness if shadow else 0
        self._margin = int(3 * self._blur + reach * self._side) + 2

    def __call__(self, layer: Pixels) -> Pixels:
        result, near = self._face.copy(), extent(cv2.extractChannel(layer, 3), self._margin)
        soft = layer[near] if self._blur < _LEAST_BLUR else blurred(layer[near], self._blur)
        soft = cv2.multiply(soft, self._inside[near], scale=1 / 255)
        clear = cv2.merge([self._passing(cv2.extractChannel(soft, 3))] * 3)
        lit = cv2.transform(soft, self._levels)
        lit = cv2.multiply(lit, self._shade[near], scale=1 / _FULL_LIGHT)
        cv2.add(cv2.multiply(result[near], clear, scale=1 / 255), lit, result[near])
        return result

    def _passing(self, alpha: Pixels) -> Pixels:
        """How much of the sign's own light is left, to 255."""
        if (shadow := self._shadow) is None:
            return ~alpha
        shift = np.array([(1, 0, 0.4), (0, 1, 1)]) * (1, 1, shadow.drop * self._side)
        cast = cv2.warpAffine(alpha, shift, alpha.shape[::-1])
        cast = blurred(cast, max(_LEAST_BLUR, shadow.softness * self._side))
        lit = cv2.convertScaleAbs(cast, alpha=-shadow.depth, beta=255)
        return cv2.multiply(~alpha, lit, scale=1 / 255)


def _levels(sign: SignImage) -> Floats:
    """The matrix from premultiplied RGBA to the colours that the camera would record."""
    light, small = sign.light, sign.root.squared(_SURVEY_SIDE)
    paints = small.pixels[small.mask]
    palest = paints[paints.min(axis=1).argsort()[-1 - len(paints) // 12 :]].mean(axis=0) + 4
    # The palest paint shows the light's colour, unless it is far from white, as on a yellow sign.
    cast = palest / palest.max()
    believable = (0.45, 0.6) if cast.argmax() == 2 else (0.55, 0.75)  # shade under the sky is blue
    white = light.white.max() * cast ** np.interp(cast.min(), believable, (0, 0.9))
    black = 0.8 * light.black * white / white.max()
    # Paper and snow are whiter than reflective sheeting, but highlights are compressed.
    white *= np.interp(white.max(), (80, 240), (1.3, 1.08))
    # Haze and underexposure wash out the sign's colours, and so those of what lies on it.
    vivid = np.interp(black.max() / white.max(), (0.05, 0.3), (0.92, 0.7))
    colours = vivid * np.eye(3) + (1 - vivid) * _GREY
    return np.asarray(np.c_[(white - black)[:, None] * colours, black] / 255)


def _shade(sign: SignImage) -> Pixels:
    """The light on each pixel of the box, with the photo's own grain. A median keeps edges out."""
    # The map takes some dark paint for shade, so it counts by half.
    coarse = cv2.convertScaleAbs(np.sqrt(sign.light.shade), alpha=_FULL_LIGHT)
    shade, smooth = shrink(coarse, sign.size[::-1]), cv2.medianBlur(sign.face, 3)
    grain = cv2.subtract(sign.face, smooth, dtype=cv2.CV_16S).clip(-_MOST_GRAIN, _MOST_GRAIN)
    scale = _FULL_LIGHT / max(float(sign.light.white.max()), 60)
    return cv2.addWeighted(cv2.merge([shade] * 3), 1, grain, scale, 0, dtype=cv2.CV_8U)
