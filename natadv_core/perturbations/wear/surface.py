"""A sign's surface: the fields that say where each kind of wear starts, and how it looks.

They are the generator's noise input. They depend on the sign and the seed, never on the style.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.resize import resized, shrink
from natadv_core.masks.plane import DIRECTIONS, Plane
from natadv_core.perturbations.wear.textures import SHEETS, VARIANTS

FIELDS = (
    *("cloud", "blotch", "mottle", "grain", "streaks"),  # noise, with a spread near 1
    *("flakes", "relief"),  # how well the paint holds, and which way that slopes
    *("cracks", "scratches", "colonies", "rim", "bolts", "drips"),  # 0 to 1
    "depth",  # -1 at the top, 1 at the bottom
    *("inside", "shade"),  # the feathered mask, and the share of the light that arrives
)
MATERIALS = ("ink", "metal", "soil", "species")
"""Numbers from -1 to 1 that hold for a whole sign, such as whether its red fades to orange."""

_COMPASS = np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
_MOST_SIDE, _FIXINGS_SIDE = 1536, 96
_SHIFT = 0.12  # of a texture's side. What this uncovers is filled with its mirror image.


@dataclass(frozen=True)
class Surface:
    """The textures of one sign under one seed."""

    fields: Floats
    """One map per name in FIELDS, over the sign's box, at the photo's resolution or less."""
    materials: Floats
    blur: float
    """The finest detail that the photo shows, as a share of the sign's side."""

    @classmethod
    def of(cls, sign: SignImage, rng: Generator) -> Surface:
        longest, plane = max(sign.size), Plane(sign)
        materials = rng.uniform(-1, 1, len(MATERIALS)).astype(np.float32)
        scale = min(1, _MOST_SIDE / longest)
        size = [max(1, round(length * scale)) for length in sign.size[::-1]]
        sigma = sign.blur * scale
        fields = np.empty((len(FIELDS), *size[::-1]), np.float32)
        by_name = dict(zip(FIELDS, fields, strict=True))
        for sheet, pose in zip(SHEETS, _poses(plane, rng), strict=True):
            sheet.lay(int(rng.integers(VARIANTS)), pose * scale, sigma, by_name)
        for name, field in _fixings(sign, plane, rng).items():
            cv2.resize(field, size, by_name[name])
        by_name["inside"][:] = _inside(sign, size, sigma)
        by_name["shade"][:] = shrink(sign.light.shade, size)
        return cls(fields, materials, float(np.hypot(sign.blur, 0.3)) / longest)


def _poses(plane: Plane, rng: Generator) -> Floats:
    """For each sheet, a map from the unit square to the sign's box, mirrored and shifted."""
    rim = plane.reaches * _COMPASS
    low, high = complex(rim.real.min(), rim.imag.min()), complex(rim.real.max(), rim.imag.max())
    pose = plane.pose((low + high) / 2, max((high - low).real, (high - low).imag))
    moves = np.tile(np.eye(3), (len(SHEETS), 1, 1))
    mirror, across, down = rng.uniform(-1, 1, (3, len(SHEETS)))
    moves[:, 0, 0] = np.sign(mirror)
    moves[:, 0, 2], moves[:, 1, 2] = _SHIFT * across - np.sign(mirror) / 2, _SHIFT * down - 0.5
    return np.asarray(pose @ moves)


def _inside(sign: SignImage, size: list[int], sigma: float) -> Floats:
    cover = resized(sign.mask[sign.box] * np.uint8(255), size)
    soft = cv2.GaussianBlur(cover, (0, 0), sigma + 0.4, borderType=cv2.BORDER_CONSTANT)
    return np.asarray((np.maximum(soft, 127) - 127) / np.float32(128))


def _fixings(sign: SignImage, plane: Plane, rng: Generator) -> dict[str, Floats]:
    """Where water gets in: along the rim, at two bolts on the centre line, and down from them."""
    side = min(_FIXINGS_SIDE, max(sign.size))
    cover = np.zeros((side + 2, side + 2), np.uint8)
    cover[1:-1, 1:-1] = shrink(sign.mask[sign.box] * np.uint8(255), (side, side)) > 127
    distance = cv2.distanceTransform(cover, cv2.DIST_L2, 3)[1:-1, 1:-1] - 0.5
    cells = (np.arange(side, dtype=np.float32) + 0.5) / side
    to_plane = cv2.invertAffineTransform(plane.pose(0, 1)).astype(np.float32)[..., None, None]
    columns, rows = cells * sign.size[1], cells[:, None] * sign.size[0]
    across, down = to_plane[:, 0] * columns + to_plane[:, 1] * rows + to_plane[:, 2]
    margin, lengths = rng.uniform(0.08, 0.15), rng.uniform(0.22, 0.55, 2).tolist()
    bolts, drips = np.zeros((2, side, side), np.float32)
    for end, length in zip((-1j, 1j), lengths, strict=True):
        bolt = plane.inside(end, margin)
        aside, fall = np.square(across - float(bolt.real)), down - float(bolt.imag)
        bolts += np.exp(np.sqrt(aside + fall**2) / -0.04)
        below = np.maximum(fall, 0)
        away = aside / (0.018 + 0.035 * below) ** 2 + below / length + (below - fall) / 0.017
        drips += np.exp(-np.minimum(away, 30))
    rim = np.exp(np.maximum(distance, 0) / (-0.035 * side))
    return {"rim": rim, "bolts": bolts, "drips": drips, "depth": 2 * cells[:, None] - 1}
