"""Running the layered generator's graphs, a strip of the sign at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sign_image import Patch, SignImage
from natadv_core.imaging.resize import shrink
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.wear.style import spread
from natadv_core.perturbations.wear.surface import Surface

_STRIP_PIXELS = 1 << 14  # a strip's layers stay in the processor's cache
_KEPT_PIXELS = 1 << 18  # past this, the encoded sign (200 bytes a pixel) is redone, not kept
# A soft photo is painted on a smaller copy, in which its blur is one pixel.
_LEAST_GAIN, _LEAST_COPY = 1.4, 64


def painter_of(
    generator: WearGenerator, sign: SignImage, rng: Generator
) -> Callable[[Floats, Floats], list[Patch]]:
    """From styles and alphas to patches. Wear has no finer detail than the photo, so where that is
    soft, the change to a smaller copy is enlarged. The photo's own grain then shows through it.
    """
    reduction = min(sign.blur, min(sign.size) / _LEAST_COPY)
    if reduction < _LEAST_GAIN:
        return EncodedSign(generator, sign, rng).paint
    size = [round(length / reduction) for length in sign.size[::-1]]
    cover = shrink(sign.mask[sign.box] * np.uint8(255), size)
    small = SignImage(shrink(sign.face, size), cover > cover.max() // 2, sign)
    encoded = EncodedSign(generator, small, rng)

    def enlarged(patch: Patch) -> Patch:
        change = cv2.subtract(small.with_patch(patch), small.pixels, dtype=cv2.CV_16S)
        change = cv2.resize(change, sign.size[::-1], interpolation=cv2.INTER_CUBIC)
        face = cv2.add(sign.face, change, dtype=cv2.CV_8U)
        return Patch(sign.box[0].start, sign.box[1].start, face)

    return lambda styles, alphas: list(map(enlarged, encoded.paint(styles, alphas)))


class EncodedSign:
    """One sign, ready to be painted in any style."""

    def __init__(self, generator: WearGenerator, sign: SignImage, rng: Generator) -> None:
        self._generator, self._sign = generator, sign
        self._surface = Surface.of(sign, rng)
        height, width = sign.size
        self._rows, self._columns = spread(height), spread(width).T.copy()
        step = -(-height // max(1, round(height * width / _STRIP_PIXELS)))
        self._strips = [slice(top, min(top + step, height)) for top in range(0, height, step)]
        small = height * width <= _KEPT_PIXELS
        self._kept = list(map(self._encoded, self._strips)) if small else None

    def paint(self, styles: Floats, alphas: Floats) -> list[Patch]:
        """`alphas` is (count, kinds)."""
        height, width = self._sign.size
        worn = np.empty((len(styles), height, width, 3), np.uint8)

        def fill(rows: slice, feeds: dict[str, Floats]) -> None:
            step = max(1, _STRIP_PIXELS // feeds["image"].shape[2])
            for start in range(0, len(styles), step):
                chosen = slice(start, start + step)
                varying = {"style": styles[chosen], "alpha": alphas[chosen]}
                (planes,) = self._generator.painter.run(feeds | varying)
                worn[chosen, rows] = _interleave(planes).reshape(len(planes), -1, width, 3)

        if self._kept:
            for rows, feeds in zip(self._strips, self._kept, strict=True):
                fill(rows, feeds)
        else:
            with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
                list(pool.map(lambda rows: fill(rows, self._encoded(rows)), self._strips))
        return [Patch(self._sign.box[0].start, self._sign.box[1].start, face) for face in worn]

    def whole(self) -> dict[str, Floats]:
        """All that the painter takes of the sign, as one strip."""
        strips = self._kept or list(map(self._encoded, self._strips))
        planes = [name for name, value in strips[0].items() if value.ndim == 3]
        joined = {name: np.concatenate([feeds[name] for feeds in strips], 2) for name in planes}
        return strips[0] | joined | {"rows": self._rows}

    def _encoded(self, rows: slice) -> dict[str, Floats]:
        sign, surface, encoder = self._sign, self._surface, self._generator.part("encoder")
        constants = {
            "materials": surface.materials[None],
            "light": np.stack([sign.light.black, sign.light.white])[None],
            "blur": np.array([surface.blur], np.float32),
        }
        image = sign.face[rows].reshape(1, -1, 3).transpose(0, 2, 1)
        feeds = {"image": image.astype(np.float32, order="C")}
        fields = _strip(surface.fields, rows, sign.size)
        encoded = encoder.run(feeds | constants | {"fields": fields.reshape(1, len(fields), -1)})
        feeds |= {port.name: value for port, value in zip(encoder.outputs, encoded, strict=True)}
        return feeds | {"rows": self._rows[rows], "columns": self._columns}


def _strip(fields: Floats, rows: slice, size: tuple[int, int]) -> Floats:
    """Some rows of each field, as they would be at `size`."""
    count, height, width = fields.shape
    if (height, width) == size:
        return fields[:, rows]
    y = ((np.arange(rows.start, rows.stop) + 0.5) * height / size[0] - 0.5).clip(0, height - 1)
    near = np.arange(int(y[0]), min(int(y[-1]) + 2, height))
    blend = (1 - abs(y[:, None] - near)).clip(0).astype(np.float32)
    lines = (blend @ fields[:, near[0] : near[-1] + 1]).reshape(-1, width)
    return np.reshape(cv2.resize(lines, (size[1], len(lines))), (count, len(y), -1))


def _interleave(planes: Floats) -> Pixels:
    """(count, 3, pixels) floats to (count, pixels, 3), rounded and saturated."""
    _, positive = cv2.threshold(planes.reshape(len(planes), -1), 0, 0, cv2.THRESH_TOZERO)
    rounded = cv2.convertScaleAbs(positive).reshape(planes.shape)
    return cv2.merge([rounded[:, channel] for channel in range(3)])
