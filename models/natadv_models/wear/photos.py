"""The photos of one domain, and batches drawn from them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.choices import WEAR_KINDS
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.resize import shrink
from natadv_core.perturbations.wear.style import GRID
from natadv_core.perturbations.wear.surface import FIELDS, MATERIALS, Surface
from natadv_models.wear.translator import Signs

_TEXTURES = FIELDS.index("rim")  # the fields before it do not depend on the sign's shape
_KEPT_BYTES = 1 << 30
_NEIGHBOURS = 60


class Photos:
    """Each source gets an equal share of the draws, so a large one cannot drown a small one."""

    def __init__(self, sources: Sequence[Sequence[SignImage]], device: torch.device) -> None:
        weighted = [(sign, 1 / len(source)) for source in sources for sign in source]
        self._signs, odds = zip(*sorted(weighted, key=lambda pair: pair[0].blur), strict=True)
        self._odds, self._device = np.array(odds) / len(sources), device
        each = 2 * len(FIELDS) * self._signs[0].mask.size
        self._surface = lru_cache(_KEPT_BYTES // each)(self._make_surface)

    def draw(self, rng: Generator, count: int, *, surfaces: bool) -> Signs:
        chosen = rng.choice(len(self._signs), count, p=self._odds).tolist()
        signs = [self._signs[index] for index in chosen]
        images = self._tensor([sign.pixels.transpose(2, 0, 1) for sign in signs]) / 127.5 - 1
        masks = self._tensor([sign.mask[None] for sign in signs])
        if not surfaces:
            return Signs(images, masks)
        columns = zip(*(self._fresh_surface(index, rng) for index in chosen), strict=True)
        return Signs(images, masks, tuple(map(self._tensor, columns)))

    def _tensor(self, arrays: Sequence[Floats]) -> torch.Tensor:
        return torch.from_numpy(np.ascontiguousarray(arrays)).to(self._device).float()

    def _make_surface(self, index: int) -> tuple[Floats, float]:
        sign = self._signs[index]
        surface = Surface.of(sign, np.random.default_rng(index))
        fields = [shrink(field, sign.mask.shape[::-1]) for field in surface.fields]
        return np.array(fields, np.float16), surface.blur

    def _fresh_surface(self, index: int, rng: Generator) -> tuple[Floats, ...]:
        """A new surface costs more than a step, so borrow the textures of an equally sharp sign."""
        (fields, blur), light = self._surface(index), self._signs[index].light
        other = rng.integers(max(0, index - _NEIGHBOURS), min(len(self._odds), index + _NEIGHBOURS))
        textures = self._surface(int(other))[0][:_TEXTURES]
        return (
            np.concatenate([textures, fields[_TEXTURES:]]).reshape(len(FIELDS), -1),
            rng.uniform(-1, 1, len(MATERIALS)),
            np.stack([light.black, light.white]),
            np.array(blur),
            rng.standard_normal(len(WEAR_KINDS) * GRID * GRID, np.float32),
        )
