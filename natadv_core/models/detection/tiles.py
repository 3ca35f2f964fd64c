"""Many candidates in one pass: the surroundings of a sign, side by side on one canvas."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from natadv_core.arrays import Pixels
from natadv_core.data.annotation import Window
from natadv_core.models.detection.detections import Detections
from natadv_core.models.detection.network import DetectorNetwork, Fitted

_STRIDE = 32  # a tile moves by whole cells of the network's coarsest grid
_SIDES, _CONTEXT = (128, 160, 192, 320), 24


class Tiles:
    """A tile is a square of the canvas around the window. `count` of them fit a canvas."""

    @classmethod
    def choices(cls, network: DetectorNetwork, frame: Pixels, window: Window) -> Iterator[Tiles]:
        """The smallest that hold the window, then larger ones, for a model that needs context."""
        fitted = network.fit(frame)
        spans = np.array([part.stop - part.start for part in window[::-1]]) * fitted.scale
        sides = [s for s in _SIDES if s >= spans.max() + _STRIDE + _CONTEXT]
        tiles = (cls(network, fitted, window, side) for side in sorted({*sides[:1], *sides[-2:]}))
        return (own for own in tiles if own.count > 1)

    def __init__(self, network: DetectorNetwork, fitted: Fitted, window: Window, side: int) -> None:
        self._network, self._fitted, self._side = network, fitted, side
        low = np.array([window[1].start, window[0].start]) * fitted.scale + fitted.offset
        high = np.array([window[1].stop, window[0].stop]) * fitted.scale + fitted.offset
        room = np.array(fitted.canvas.shape[1::-1])
        self._across, down = (room // side).tolist()
        self.count = self._across * down
        centred = (((low + high - side) / 2 / _STRIDE).round() * _STRIDE).astype(int)
        self._corner = left, top = centred.clip(0, (room - side).clip(0) // _STRIDE * _STRIDE)
        self._tile = fitted.canvas[top : top + side, left : left + side]
        self._warp = np.c_[np.diag(fitted.scale), low - self._corner + (fitted.scale - 1) / 2]

    def find(self, windows: Sequence[Pixels]) -> Iterator[Detections]:
        """For each changed window, about what the network would find there, in frame pixels."""
        side = self._side
        for start in range(0, len(windows), self.count):
            part, canvas = windows[start : start + self.count], self._fitted.canvas.copy()
            corners = [side * np.array(divmod(n, self._across))[::-1] for n in range(len(part))]
            for image, (x, y) in zip(part, corners, strict=True):
                tile, mode = self._tile.copy(), cv2.BORDER_TRANSPARENT
                canvas[y : y + side, x : x + side] = cv2.warpAffine(
                    image, self._warp, (side, side), tile, borderMode=mode
                )
            found = self._network.on_canvas(canvas)
            for corner in corners:
                moved = replace(found, boxes=found.boxes + np.tile(self._corner - corner, 2))
                yield self._fitted.to_frame(moved)
