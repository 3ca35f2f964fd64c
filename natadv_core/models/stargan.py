"""Running a generator that repaints every pixel, as the wear paper's StarGAN v2 does."""

import cv2
import numpy as np

from natadv_core.arrays import Floats
from natadv_core.data.sign_image import Patch, SignImage
from natadv_core.imaging.resize import shrink
from natadv_core.models.wear_generator import WearGenerator

_REMEMBERED = 8


class StarGanSign:
    """One sign, encoded once, and the latest changes, which each size of the sign asks for."""

    def __init__(self, generator: WearGenerator, sign: SignImage) -> None:
        self._painter, self._features = generator.painter, generator.read("encoder", sign)[None]
        self._pixels = sign.squared(generator.side).pixels
        self._latest: dict[bytes, Floats] = {}

    def patch(self, sign: SignImage, style: Floats, alpha: float) -> Patch:
        """The change is resized, not the picture, so a large photo keeps its detail."""
        change = shrink(self._change(style) * alpha, sign.size[::-1])
        return Patch(
            sign.box[0].start, sign.box[1].start, cv2.add(sign.face, change, dtype=cv2.CV_8U)
        )

    def _change(self, style: Floats) -> Floats:
        """What the generator adds to each pixel of its square."""
        if (key := style.tobytes()) not in self._latest:
            (images,) = self._painter.run({"features": self._features, "style": style[None]})
            change = (images[0].transpose(1, 2, 0).clip(-1, 1) + 1) * 127.5 - self._pixels
            kept = list(self._latest.items())[1 - _REMEMBERED :]
            self._latest = dict([*kept, (key, np.ascontiguousarray(change))])
        return self._latest[key]
