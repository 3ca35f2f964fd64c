"""An encoded sign over its whole crop, so that the signs of a batch have one shape."""

from functools import cache
from pathlib import Path

import numpy as np

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.wear.layers import EncodedSign
from natadv_core.runtime.session import HOST

_LAYERS = 10
PLANES = 4 + 5 * _LAYERS


def encode_for_batch(path: Path, seed: int, crop: tuple[Pixels, Mask]) -> tuple[Floats, ...]:
    """A random style, then the painter's sharpness, rows and columns, then its planes in float16.

    The planes are the image, the mask, the onsets, the opacities and the colours.
    """
    sign, generator = SignImage(*crop), _generator(path)
    rng = Sample(sign.pixels).rng(seed, "surface")
    feeds, (rows, columns) = EncodedSign(generator, sign, rng).whole(), sign.box
    height, width = sign.mask.shape
    names = ("onset", "opacity", *(f"colour{n}" for n in range(_LAYERS)))
    feeds["opacity"] = feeds["opacity"] * sign.mask[sign.box].ravel()
    planes = np.zeros((PLANES, height, width), np.float16)
    planes[:3], planes[3] = sign.pixels.transpose(2, 0, 1), sign.mask
    planes[4:, rows, columns] = np.hstack([feeds[name] for name in names]).reshape(-1, *sign.size)
    return (
        generator.random_style(rng),
        feeds["sharpness"][0],
        np.pad(feeds["rows"], [(rows.start, height - rows.stop), (0, 0)]),
        np.pad(feeds["columns"], [(0, 0), (columns.start, width - columns.stop)]),
        planes.reshape(PLANES, -1),
    )


@cache
def _generator(path: Path) -> WearGenerator:
    return WearGenerator(HOST, path)
