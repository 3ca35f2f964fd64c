"""An encoded sign over its whole crop, so that the signs of a batch have one shape."""

from functools import cache
from pathlib import Path

import numpy as np

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.attacks.stage import seeded
from natadv_core.perturbations.scene import Scene
from natadv_core.perturbations.wear.generator import WearGenerator
from natadv_core.perturbations.wear.layers import EncodedSign
from natadv_core.runtime import Runtime
from natadv_core.sample import Sample

_LAYERS = 10
PLANES = 4 + 5 * _LAYERS


def framed(path: Path, seed: int, sign: tuple[Pixels, Mask]) -> tuple[Floats, ...]:
    """A random style, then the painter's sharpness, rows and columns, then its planes in float16.

    The planes are the image, the mask, the onsets, the opacities and the colours.
    """
    scene, generator = Scene(*sign), _generator(path)
    rng = seeded(Sample(scene.pixels), seed, "surface")
    feeds, (rows, columns) = EncodedSign(generator, scene, rng).whole(), scene.box
    height, width = scene.mask.shape
    names = ("onset", "opacity", *(f"colour{n}" for n in range(_LAYERS)))
    feeds["opacity"] = feeds["opacity"] * scene.mask[scene.box].ravel()
    planes = np.zeros((PLANES, height, width), np.float16)
    planes[:3], planes[3] = scene.pixels.transpose(2, 0, 1), scene.mask
    planes[4:, rows, columns] = np.hstack([feeds[name] for name in names]).reshape(-1, *scene.size)
    return (
        generator.random_style(rng),
        feeds["sharpness"][0],
        np.pad(feeds["rows"], [(rows.start, height - rows.stop), (0, 0)]),
        np.pad(feeds["columns"], [(0, 0), (columns.start, width - columns.stop)]),
        planes.reshape(PLANES, -1),
    )


@cache
def _generator(path: Path) -> WearGenerator:
    return WearGenerator(Runtime("cpu", threads=1), path)
