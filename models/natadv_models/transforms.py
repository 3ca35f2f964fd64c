"""A transform for torchvision pipelines. docs/python.md has an example."""

import os
from dataclasses import dataclass
from typing import get_args

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from natadv_core.api import as_sample, networks
from natadv_core.arrays import Pixels
from natadv_core.attacks.augmentation import Augmenter, Margins
from natadv_core.attacks.goal import Goal
from natadv_core.choices import Augmentation
from natadv_core.errors import InputError
from natadv_core.models.function import FunctionScorer, ScoreFunction
from natadv_models.seen_signs import sign_in

__all__ = ["RandomDamage"]

_SHARED_STYLES = 512


@dataclass(frozen=True)
class RandomDamage:
    """Perturb a sign with chance `p`, as `natadv train classifier --augment` does.

    It draws from torch's generator, so DataLoader workers differ and `torch.manual_seed` repeats.
    `adversarial` needs the `model` in training, and takes its clean reading as the truth.
    """

    kind: Augmentation = "wear"
    p: float = 0.5
    model: ScoreFunction | None = None

    def __post_init__(self) -> None:
        if self.kind not in (known := get_args(Augmentation)):
            raise InputError(f"{self.kind!r} is no augmentation; choose from {', '.join(known)}")
        if not 0 <= self.p <= 1:
            raise InputError(f"p must be from 0 to 1, not {self.p}")
        if (self.kind == "adversarial") != (self.model is not None):
            raise InputError("the adversarial kind needs a model, and no other kind takes one")

    def __call__[Picture: (Image.Image, Tensor, Pixels)](self, image: Picture) -> Picture:
        """A PIL image, a uint8 array (height, width, 3), or an RGB tensor (3, height, width)."""
        if isinstance(image, Image.Image):
            return Image.fromarray(self._perturbed(as_sample(image).pixels))
        if not isinstance(image, Tensor):
            return self._perturbed(as_sample(image).pixels)
        white = 1 if image.is_floating_point() else 255
        if image.ndim != 3 or len(image) != 3 or image.min() < -0.01 or image.max() > 1.01 * white:
            raise InputError("a tensor must be RGB, (3, height, width); put this before Normalize")
        pixels = (image * (255 / white)).round().clamp(0, 255).byte().permute(1, 2, 0).cpu()
        before = pixels.contiguous().numpy()
        if (after := self._perturbed(before)) is before:
            return image
        result = image.clone()  # of the same class, such as torchvision's Image
        return result.copy_(torch.from_numpy(after).permute(2, 0, 1) / (255 / white))

    def _perturbed(self, pixels: Pixels) -> Pixels:
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        if rng.random() >= self.p:
            return pixels
        augmenter = Augmenter(networks(os.getpid())[1], shared_styles=_SHARED_STYLES)
        sign = None if self.kind == "weather" else sign_in(pixels)
        return augmenter.copies(self.kind, pixels, sign, rng, 1, self._margins(pixels))[0]

    def _margins(self, pixels: Pixels) -> Margins | None:
        if self.model is None:
            return None
        scorer = FunctionScorer(self.model, pixels)
        goal = Goal(int(scorer.score([pixels]).argmax()))
        return lambda images: goal.leads(scorer.score(images)).min(axis=1)
