"""Other colours and nothing else, in the manner of Natural Color Fool (Yuan et al. 2022).

The sign's colours are moved, by the linear map that moves them least, onto the mean and the
covariance of a palette. The palettes are pairs of paints that signboards really have.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.lab import from_lab, to_lab
from natadv_core.perturbations.bounded import Bounded, Paint

PALETTE = slice(0, 3)
"""In a point: a pale paint, a deep paint, and the pale one's share. Nine nudges follow."""

_PALE = {
    "white": (240, 240, 236),
    "cream": (235, 222, 190),
    "silver": (190, 193, 198),
    "yellow": (240, 200, 50),
    "sand": (205, 175, 130),
    "sky": (160, 195, 230),
}
_DEEP = {
    "black": (28, 28, 30),
    "slate": (75, 82, 92),
    "red": (185, 35, 40),
    "brick": (150, 75, 55),
    "orange": (220, 115, 35),
    "brown": (95, 62, 42),
    "green": (25, 105, 70),
    "blue": (30, 75, 165),
    "navy": (28, 42, 88),
}
_OWN_SPREAD = np.diag([6.0, 3.0, 3.0]) ** 2  # of one paint across a real board, in CIELAB
_NUDGE = 0.2


@dataclass(frozen=True)
class Recolour(Bounded):
    """The strength is how far the colours go toward the palette."""

    name = "recolor"
    size = 12
    measure = "blend"

    def prepare(self, sign: SignImage) -> Paint:
        lab, sample = to_lab(sign.face), sign.root.squared(48)
        own = to_lab(sample.pixels)[sample.mask].astype(float)
        mean = own.mean(axis=0)
        root = _root((own - mean).T @ (own - mean) / len(own) + np.eye(3))
        inverse, light = np.linalg.inv(root), sign.light

        def paint(blend: float, point: Floats) -> Pixels:
            (pale, deep), share = _paints(point), _share(point)
            paints = np.array([[_PALE[pale], _DEEP[deep]]]) / 255
            lit = light.black + paints * (light.white - light.black)
            first, second = to_lab(lit.astype(np.float32))[0]
            apart = share * (1 - share) * np.outer(first - second, first - second)
            spread = apart + _OWN_SPREAD * (light.white.max() / 255) ** 2
            transfer = inverse @ _root(root @ spread @ root) @ inverse
            transfer += _NUDGE * (2 * point[PALETTE.stop :].reshape(3, 3) - 1)
            shift = share * first + (1 - share) * second - transfer @ mean
            whole = blend * np.c_[transfer, shift] + (1 - blend) * np.eye(3, 4)
            return from_lab(cv2.transform(lab, whole))

        return paint

    def describe(self, point: Floats) -> Record:
        return {"palette": _paints(point), "pale_share": round(_share(point), 3)}


def _paints(point: Floats) -> list[str]:
    pairs = zip((list(_PALE), list(_DEEP)), point[:2].tolist(), strict=True)
    return [names[min(int(place * len(names)), len(names) - 1)] for names, place in pairs]


def _share(point: Floats) -> float:
    return 0.25 + 0.5 * float(point[2])


def _root(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * np.sqrt(values.clip(0)) @ vectors.T)
