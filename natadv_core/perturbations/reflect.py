"""Reflected light, as in RFLA (Wang et al. 2023): a translucent hexagon of one colour."""

from dataclasses import dataclass

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import SignImage
from natadv_core.perturbations.bounded import Bounded, Paint, overlaid, polygon_cover

RADII = (20 / 224, 0.4)
_FAINTEST = 1 / 7  # of the strength, as the published opacities run from 0.1 to 0.7


@dataclass(frozen=True)
class Reflection(Bounded):
    """A point is x, y, radius, opacity, red, green, blue, and three angles on the circle."""

    name = "reflect"
    size = 10
    measure = "max_opacity"

    def prepare(self, sign: SignImage) -> Paint:
        (height, width), softness = sign.size, max(0.5, sign.blur) / max(sign.size)

        def paint(strength: float, point: Floats) -> Pixels:
            cover = polygon_cover(_corners(point), sign.size, softness)
            light = np.array([[_colour(point)]], np.uint8).repeat(width, 1).repeat(height, 0)
            return overlaid(sign.face, light, cover, strength * _opacity(point))

        return paint

    def describe(self, point: Floats) -> Record:
        return {
            "opacity_share": round(_opacity(point), 3),
            "color": _colour(point),
            "corners": _corners(point).round(3).tolist(),
        }


def _colour(point: Floats) -> list[int]:
    return [round(255 * value) for value in point[4:7].tolist()]


def _opacity(point: Floats) -> float:
    return _FAINTEST + (1 - _FAINTEST) * float(point[3])


def _corners(point: Floats) -> Floats:
    """Three points on the circle and their opposites, in order, as shares of the sign's box."""
    turns = np.sort(point[7:] % 0.5) * 2 * np.pi
    offsets = np.array([np.cos(turns), np.sin(turns)]).T * np.interp(point[2], (0, 1), RADII)
    return np.asarray(point[:2] + np.concatenate([offsets, -offsets]))
