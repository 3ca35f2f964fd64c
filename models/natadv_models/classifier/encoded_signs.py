"""Training signs, encoded by the wear generator and kept on the device, to be painted in torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from natadv_core.arrays import Floats
from natadv_core.perturbations.wear.batch_encoding import PLANES, encode_for_batch
from natadv_core.runtime.processes import process_pool
from natadv_models.classifier.augment import with_other_backdrops
from natadv_models.classifier.dataset import Crop
from natadv_models.wear.generator import PainterNet
from natadv_models.wear.priors import LAYERS

_HOST_BYTES, _GPU_SHARE = 1 << 30, 1 / 8
_CHUNK = 64


@dataclass(frozen=True)
class EncodedBatch:
    """A batch of signs, in the terms of `framed`."""

    painter: PainterNet
    styles: Tensor
    sharpness: Tensor
    rows: Tensor
    columns: Tensor
    planes: Tensor

    @property
    def images(self) -> Tensor:
        """The clean ones, as `paint` gives the worn."""
        return self._squares[:, :3] / 255

    @property
    def masks(self) -> Tensor:
        return self._squares[:, 3] > 0

    @property
    def _squares(self) -> Tensor:
        return torch.unflatten(self.planes, 2, (self.rows.shape[1], -1))

    def swap_backdrops(self) -> None:
        self._squares[:, :3] = 255 * with_other_backdrops(self.images, self._squares[:, 3:4])

    def paint(self, styles: Tensor, alphas: Tensor) -> Tensor:
        """RGB from 0 to 1. `alphas` is (n, kinds), or (n, 1)."""
        count = len(LAYERS)
        image, _, *layers = self.planes.split([3, 1, count, count, *[3] * count], dim=1)
        spreads = self.rows[:, None], self.columns[:, None]
        worn: Tensor = self.painter(styles, alphas, *spreads, image, self.sharpness, *layers)
        return torch.unflatten(worn, 2, (self.rows.shape[1], -1)).clamp(0, 255) / 255


class EncodedSignCache:
    """As many encoded signs as the device has room for."""

    def __init__(
        self, crops: Sequence[Crop], generator: Path, jobs: int, device: torch.device
    ) -> None:
        self._crops, self._jobs, self._device = crops, jobs, device
        self._generator, self._painter = generator, PainterNet().to(device)
        room = _HOST_BYTES
        if device.type == "cuda":
            room = int(torch.cuda.get_device_properties(device).total_memory * _GPU_SHARE)
        self.capacity = room // (2 * PLANES * crops[0].pixels[..., 0].size)
        self._held: tuple[list[int], int] | None = None
        self._parts: list[Tensor] = []

    def hold(self, indices: list[int], seed: int) -> None:
        """Fill the cache with these crops, which all have masks."""
        if (indices, seed) == self._held:
            return
        self._held, self._parts = (indices, seed), []
        for slot, arrays in enumerate(self._encoded(indices, seed)):
            parts = [torch.from_numpy(array).to(self._device) for array in arrays]
            self._parts = self._parts or [p.new_empty(len(indices), *p.shape) for p in parts]
            for whole, part in zip(self._parts, parts, strict=True):
                whole[slot] = part

    def take(self, slots: Tensor) -> EncodedBatch:
        """Styles are drawn anew, from those of all the signs held."""
        styles, *others = self._parts
        lots = torch.randint(len(styles), slots.shape, device=self._device)
        chosen = slots.to(self._device)
        return EncodedBatch(self._painter, styles[lots], *(part[chosen].float() for part in others))

    def _encoded(self, indices: list[int], seed: int) -> Iterator[tuple[Floats, ...]]:
        signs = [(self._crops[index].pixels, self._crops[index].mask) for index in indices]
        encode = partial(encode_for_batch, self._generator, seed)
        if (jobs := min(self._jobs, len(signs) // _CHUNK)) < 2:
            yield from map(encode, signs)
            return
        with process_pool(jobs) as pool:
            yield from pool.map(encode, signs, chunksize=_CHUNK)
