"""A sign's surface: the fields that say where each kind of wear starts, and how it looks.

They are the generator's noise input. They depend on the sign and the seed, never on the style.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.noise import fractal
from natadv_core.imaging.resize import shrink
from natadv_core.perturbations.wear import marks

FIELDS = (
    *("cloud", "blotch", "mottle", "grain", "streaks"),  # noise, with a spread near 1
    *("flakes", "relief"),  # how well the paint holds, and which way that slopes
    *("cracks", "scratches", "colonies", "rim", "bolts", "drips"),  # 0 to 1
    "depth",  # -1 at the top, 1 at the bottom
    *("inside", "shade"),  # the feathered mask, and the share of the light that arrives
)
MATERIALS = ("ink", "metal", "soil", "species")
"""Numbers from -1 to 1 that hold for a whole sign, such as whether its red fades to orange."""

_SIDES = (128, 192, 256, 384, 512, 768, 1024, 1536)


@dataclass(frozen=True)
class Surface:
    """The textures of one sign under one seed."""

    fields: Floats
    """One map per name in FIELDS, over the sign's box, at the photo's resolution or less."""
    materials: Floats
    blur: float
    """The finest detail that the photo shows, as a share of the sign's side."""

    @classmethod
    def of(cls, sign: SignImage, rng: Generator) -> "Surface":
        longest = max(sign.size)
        side = next((side for side in _SIDES if side >= longest), _SIDES[-1])
        materials = rng.uniform(-1, 1, len(MATERIALS)).astype(np.float32)
        fields = _fixings(sign, rng) | _textures(side, rng)
        size = [min(length, side) for length in sign.size[::-1]]
        sigma = sign.blur * min(1, side / longest)
        seen = np.empty((len(FIELDS), *size[::-1]), np.float32)
        for plane, name in zip(seen[:-2], FIELDS, strict=False):
            plane[:] = _photographed(fields.pop(name), size, sigma)
        seen[-2], seen[-1] = _inside(sign, size, sigma), shrink(sign.light.shade, size)
        return cls(seen, materials, float(np.hypot(sign.blur, 0.3)) / longest)


def _photographed(field: Floats, size: list[int], sigma: float) -> Floats:
    sized = shrink(field, size)
    coarse = len(field) * sigma < 0.3 * max(size)  # enlarging has smoothed it enough
    return sized if coarse else cv2.GaussianBlur(sized, (0, 0), sigma)


def _inside(sign: SignImage, size: list[int], sigma: float) -> Floats:
    cover = shrink(sign.mask[sign.box] * np.uint8(255), size) / np.float32(255)
    soft = cv2.GaussianBlur(cover, (0, 0), sigma + 0.4, borderType=cv2.BORDER_CONSTANT)
    return np.asarray((2 * soft - 1).clip(0, 1))


def _textures(side: int, rng: Generator) -> dict[str, Floats]:
    fields = {
        "cloud": fractal(rng, side, (3, 3), 0.6),
        "blotch": fractal(rng, side, (6, 6), 0.62),
        "mottle": fractal(rng, side, (12, 12), 0.8),
        "grain": fractal(rng, side, (64, 64), 1.1) * 1.5,
        "streaks": fractal(rng, side, (16, 2), 0.8),
    }
    plates, cracks = marks.crazing(rng, side)
    columns, rows = np.indices((side, side), np.float32)[::-1]
    columns += fractal(rng, side, (16, 16), 0.55) * (0.005 * side)
    rows += fractal(rng, side, (16, 16), 0.55) * (0.005 * side)

    def roughened(field: Floats) -> Floats:
        return cv2.remap(field, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    flakes = 0.55 * roughened(plates) + 0.85 * fields["blotch"]
    lift = max(1, round(0.005 * side))
    return fields | {
        "flakes": flakes,
        "relief": np.tanh((np.roll(flakes, lift, 0) - np.roll(flakes, -lift, 0)) * 2.5),
        "cracks": roughened(cracks),
        "scratches": marks.scratches(rng, side),
        "colonies": roughened(marks.colonies(rng, side)),
    }


def _fixings(sign: SignImage, rng: Generator) -> dict[str, Floats]:
    """Where water gets in: along the rim, at two bolts on the centre line, and down from them."""
    side = 128
    cover = shrink(sign.mask[sign.box] * np.uint8(255), (side, side)) > 127
    distance = cv2.distanceTransform(np.pad(cover, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    down, across = (np.indices((side, side), np.float32) + 0.5) / side
    deep = np.argwhere(distance >= min(rng.uniform(0.07, 0.13) * side, distance.max())) / side
    bolts, drips = np.zeros((2, side, side), np.float32)
    for y in (deep[0, 0], deep[-1, 0]):
        x = float(deep[deep[:, 0] == y, 1].mean() + rng.normal(0, 0.008))
        fall = down - float(y)
        bolts += np.exp(np.hypot(across - x, fall) / -0.035)
        width = 0.016 + 0.035 * fall.clip(0)
        tail = np.exp(fall.clip(0) / -rng.uniform(0.2, 0.5) + fall.clip(None, 0) / 0.015)
        drips += np.exp(-(((across - x) / width) ** 2).clip(0, 30)) * tail.clip(1e-9)
    rim = np.exp(distance / (-0.04 * side))
    return {"rim": rim, "bolts": bolts, "drips": drips, "depth": 2 * down - 1}
