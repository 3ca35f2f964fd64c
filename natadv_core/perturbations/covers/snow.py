"""Snow that is caked onto the sign, from the top or from the windward side."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.noise import fractal
from natadv_core.imaging.resize import resized, shrink
from natadv_core.perturbations.bounded import Bounded, Paint
from natadv_core.perturbations.covers.lighting import CastShadow, Lighting

_PATTERNS, _MOST_WIND = 24, 100
_SURVEY_SIDE, _LARGEST_SIDE = 32, 1024
_SHADOW = CastShadow(drop=0.01, softness=0.006, depth=0.3)
_SUNLIT, _SHADED = np.array([262, 263, 264]), np.array([170, 182, 202])


@dataclass(frozen=True)
class Snowcap(Bounded):
    """The strength is the share of the sign under snow.

    A point is a pattern, the wind's direction, how patchy the snow is, and how it hugs the rim.
    """

    name, size, measure = "snowcap", 4, "ratio"

    def prepare(self, sign: SignImage) -> Paint:
        side = int(np.clip(max(sign.size), _SURVEY_SIDE, _LARGEST_SIDE))
        survey, drift = _Drift(sign, _SURVEY_SIDE), _Drift(sign, side)
        lighting, inside = Lighting(sign, _SHADOW), sign.root.squared(_SURVEY_SIDE).mask

        def paint(ratio: float, point: Floats) -> Pixels:
            heights = survey.heights(point)
            ranked = np.sort(heights[inside])
            level = ranked[round((1 - ratio) * (len(ranked) - 1))]
            level += 0.3 * math.exp(ratio / -0.01)  # with hardly any snow, no flakes lie around it
            depth = (heights if side == _SURVEY_SIDE else drift.heights(point)) - level
            return lighting(resized(drift.layer(depth, point), sign.size[::-1]))

        return paint

    def describe(self, point: Floats) -> Record:
        return {
            "pattern": _pattern(point),
            "wind": round(_wind(point), 1),
            "patchiness": round(float(point[2]), 3),
            "on_rim": round(float(point[3]), 3),
        }


def _pattern(point: Floats) -> int:
    return min(int(point[0] * _PATTERNS), _PATTERNS - 1)


def _wind(point: Floats) -> float:
    """Where the snow comes from, in degrees clockwise from the top."""
    return _MOST_WIND * (2 * float(point[1]) - 1)


class _Drift:
    """Snow over the sign's box, as a square of one side."""

    def __init__(self, sign: SignImage, side: int) -> None:
        self._side = side
        self._x, self._y = np.meshgrid(*[(np.arange(side, dtype=np.float32) + 0.5) / side] * 2)
        mask = np.pad(sign.root.squared(96).mask, 1).view(np.uint8)
        from_rim = cv2.distanceTransform(mask, cv2.DIST_L2, 5)[1:-1, 1:-1] / 96
        self._rim = shrink(np.exp(cv2.GaussianBlur(from_rim, (0, 0), 2) / -0.1), (side, side))

    def heights(self, point: Floats) -> Floats:
        """How readily snow settles at each pixel. It lies wherever that passes some level."""
        wind, (patchiness, on_rim) = math.radians(_wind(point)), point[2:].tolist()
        windward = cv2.addWeighted(self._x, math.sin(wind), self._y, -math.cos(wind), 0)
        clumps = _textures(_pattern(point), self._side)[0]
        uneven = cv2.addWeighted(clumps, 0.035 + 0.075 * patchiness, self._rim, 0.3 * on_rim, 0)
        return cv2.add(windward, uneven)

    def layer(self, depth: Floats, point: Floats) -> Pixels:
        """Premultiplied RGBA. Beyond the solid snow, single flakes stick ever more thinly."""
        _, grains, lumps = _textures(_pattern(point), self._side)
        edge = 0.012 + 0.9 / self._side
        solid = ((depth + 0.012 * grains) / edge + 0.5).clip(0, 1)
        near = np.exp(np.minimum(depth, 0) / 0.14)
        dust = (0.55 * grains + 1.5 * near - 1.3).clip(0, 0.65) + 0.14 * near**2
        opacity = cv2.max(solid * (0.9 + 2 * depth + 0.04 * grains).clip(0, 1), dust)
        mound = 1 - np.exp(np.maximum(depth, 0) / -0.05)
        slope = cv2.Sobel(mound, cv2.CV_32F, 0, 1, scale=self._side / 8 * 0.011)
        light = (0.76 + slope.clip(-0.35, 0.2) + lumps * solid) * opacity
        colours: Floats = np.c_[np.r_[_SHADED, 255], np.r_[_SUNLIT - _SHADED, 0]]
        return cv2.convertScaleAbs(cv2.transform(cv2.merge([opacity, light]), colours))


def _textures(pattern: int, side: int) -> tuple[Floats, Floats, Floats]:
    """The clumps, the grains, and the light on the lumps of the surface."""
    return (_small_textures if side <= 128 else _large_textures)(pattern, side)


def _made_textures(pattern: int, side: int) -> tuple[Floats, Floats, Floats]:
    rng = np.random.default_rng(pattern)
    clumps, grains = fractal(rng, side, (4, 4), 0.6), fractal(rng, side, (96, 96), 0.85)
    surface = fractal(rng, side, (9, 9), 0.55)
    lumps = cv2.Sobel(surface, cv2.CV_32F, 0, 1, scale=side / 8 * 0.003) + 0.025 * grains
    return clumps, grains, lumps


_small_textures = lru_cache(maxsize=4 * _PATTERNS)(_made_textures)
_large_textures = lru_cache(maxsize=4)(_made_textures)
