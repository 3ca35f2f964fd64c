"""Labelled signs, held in memory at a network's size."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from natadv_core.arrays import Mask, Pixels
from natadv_core.choices import Resize
from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.errors import InputError
from natadv_core.imaging.resize import shrink
from natadv_core.models.labels import Classes, canonical
from natadv_core.models.preprocess import resize

RESIZE: Resize = "cv2-area"


@dataclass(frozen=True)
class Crop:
    """What training keeps of a sample."""

    pixels: Pixels
    mask: Mask | None
    label: str | None
    group: str

    @classmethod
    def of(cls, sample: Sample, side: int, mask: Mask | None = None) -> Crop:
        if mask is not None:
            mask = shrink(mask * np.uint8(255), (side, side)) > 127
        pixels = resize(sample.pixels, (side, side), RESIZE)
        kept = mask if mask is not None and mask.any() else None
        return cls(pixels, kept, sample.label, sample.group or sample.digest)

    @property
    def sign(self) -> SignImage | None:
        return None if self.mask is None else SignImage(self.pixels, self.mask)


def fingerprint(crops: Sequence[Crop]) -> str:
    """A resumed run has to have the same one."""
    hasher = hashlib.sha256()
    for crop in crops:
        hasher.update(crop.pixels.tobytes() + repr((crop.label, crop.group)).encode())
    return hasher.hexdigest()[:16]


def as_tensor(images: Sequence[Pixels], device: torch.device | None = None) -> Tensor:
    return torch.from_numpy(np.stack(images)).to(device).permute(0, 3, 1, 2) / 255


@dataclass(frozen=True)
class TrainingSet:
    """Crops, each one's class index, and the classes' names."""

    crops: list[Crop]
    targets: Tensor
    names: list[str]

    @classmethod
    def gather(cls, crops: Iterable[Crop], names: Sequence[str] | None) -> TrainingSet:
        kept = list(crops)
        labels = [crop.label or "" for crop in kept]
        if len(set(map(canonical, labels))) < 2:
            raise InputError("training needs images of two classes or more")
        names = names or _names_of(labels)
        classes = Classes(len(names), names)
        return cls(kept, torch.tensor([classes.index(label) for label in labels]), classes.names)

    def held_out(self, share: float, seed: int) -> Tensor:
        """True for validation images. Whole groups go, and each class keeps one for training."""
        rng, groups = np.random.default_rng(seed), np.array([crop.group for crop in self.crops])
        chosen: list[str] = []
        for target in self.targets.unique():
            own = rng.permutation(np.unique(groups[(self.targets == target).numpy()]))
            chosen += own[: min(math.ceil(share * len(own)), len(own) - 1)].tolist()
        return torch.from_numpy(np.isin(groups, chosen))

    def images(self, indices: Tensor, device: torch.device | None = None) -> Tensor:
        return as_tensor([self.crops[index].pixels for index in indices.tolist()], device)


def _names_of(labels: list[str]) -> list[str]:
    spellings = {canonical(label): label for label in labels}
    if all(key.isdecimal() for key in spellings):
        return sorted(spellings, key=int)
    return sorted(spellings.values())
