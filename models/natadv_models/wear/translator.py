"""What the trainer needs from a model that turns clean signs into worn ones, and back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

from torch import Tensor, nn

from natadv_models.wear.losses import WEIGHTS

CLEAN, WORN = 0, 1
"""The two domains."""


@dataclass(frozen=True)
class Signs:
    """A batch of signs, each cut to its box and made square."""

    images: Tensor
    """(n, 3, side, side), from -1 to 1."""
    masks: Tensor
    """(n, 1, side, side), from 0 to 1."""
    surface: tuple[Tensor, ...] = ()
    """For painting layers: fields, materials, light, blur, and noise for the style's grid."""

    def __len__(self) -> int:
        return len(self.images)

    def showing(self, images: Tensor) -> Signs:
        return replace(self, images=images)


class Translator(nn.Module, ABC):
    """The paper's four networks. `generator`, `mapping` and `style_encoder` are what ships."""

    generator: nn.Module
    mapping: nn.Module
    style_encoder: nn.Module
    discriminator: nn.Module
    loss_weights: ClassVar[dict[str, float]] = WEIGHTS
    directions: tuple[tuple[int, int], ...]
    """The pairs of source and target domain that training goes through."""

    @abstractmethod
    def translate(self, signs: Signs, styles: Tensor, domain: int) -> Signs:
        """G(x, s)."""

    @abstractmethod
    def sample(self, count: int, domain: int) -> Tensor:
        """M(z), for fresh noise."""

    @abstractmethod
    def encode(self, signs: Signs, domain: int) -> Tensor:
        """E(x)."""

    @abstractmethod
    def judge(self, signs: Signs, domain: int) -> Tensor:
        """D(x): logits, (n, verdicts), that each image is a real one. R1 smooths the first."""

    def standardized(self, styles: Tensor) -> Tensor:
        """Styles in the units in which the KL loss wants them standard normal."""
        return styles

    def pair_losses(self, clean: Signs) -> dict[str, Tensor]:
        """Supervised losses, for a model that can make its own pairs of clean and worn."""
        return {}
