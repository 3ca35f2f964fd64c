"""A purifier's file, run over an image of any size."""

from pathlib import Path

import cv2
import numpy as np

from natadv_core.arrays import Pixels
from natadv_core.imaging.resize import shrink
from natadv_core.runtime.session import Runtime, Session
from natadv_core.runtime.weights import bundled

FORMAT = 1
HEADER_KEY = "natadv-purifier"
_STRIP_PIXELS = 1 << 16


class Purifier:
    """Call it with an image to get it repainted without wear."""

    def __init__(self, runtime: Runtime, path: Path | None = None) -> None:
        self._session = Session(path or bundled("purifier"), runtime)
        self._session.header(HEADER_KEY, FORMAT, "purifier")
        self._side = self._session.inputs[0].shape[-1] or 0

    def __call__(self, pixels: Pixels) -> Pixels:
        height, width = pixels.shape[:2]
        images = shrink(pixels, (self._side, self._side)).transpose(2, 0, 1)[None] / np.float32(255)
        down, across = ((np.arange(n, dtype=np.float32)[None] + 0.5) / n for n in (height, width))
        result, step = np.empty_like(pixels), max(1, _STRIP_PIXELS // width)
        for rows in (slice(top, top + step) for top in range(0, height, step)):
            places = {"down": down[:, rows], "across": across}
            colours = pixels[None, rows] / np.float32(255)
            (clean,) = self._session.run({"images": images, "colours": colours} | places)
            result[rows] = cv2.convertScaleAbs(clean[0].clip(0), alpha=255)
        return result
