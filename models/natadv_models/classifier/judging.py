"""Keeping from training the wear that leaves a person in doubt: no model can be right about it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from natadv_core.data.sign_image import SignImage
from natadv_core.legibility.judge import Judge
from natadv_core.legibility.look_alikes import Likeness, likeness
from natadv_models.classifier.adversary import middle

_THINNED = (1, 0.7, 0.45, 0.25, 0)
"""The shares of the wear on the symbol that are tried, in turn."""
_LOOSER_ODDS = 0.3


class Rivals:
    """The classes that a search in training may aim at."""

    def __init__(self, names: Sequence[str]) -> None:
        self._likenesses = torch.tensor([[likeness(a, b) for b in names] for a in names])
        self._likenesses.fill_diagonal_(-1)

    def draw(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """A row of rivals for each sign, and the `Likeness` of the closest among them.

        Some numbers are spared their look-alikes, and so may be worn more heavily.
        """
        own = self._likenesses[targets]
        spared = (own == Likeness.ONE_STROKE) & (torch.rand(len(own), 1) < _LOOSER_ODDS)
        looser = own.masked_fill(spared, -1)
        own = looser.where(looser.amax(dim=1, keepdim=True) >= 0, own)
        return own >= 0, own.amax(dim=1)


def accepted(clean: Tensor, worn: Tensor, masks: Tensor, likenesses: Tensor) -> Tensor:
    """Each sign with as much of the wear on its symbol as the judge accepts, or else clean."""
    shares = worn.new_tensor(_THINNED)[:, None, None, None]
    weights = 1 - (1 - shares) * middle(worn, worn.shape[-1])
    options = torch.cat([clean[:, None].lerp(worn[:, None], weights), clean[:, None]], dim=1)
    pixels = (255 * options).round().byte().permute(0, 1, 3, 4, 2).contiguous().cpu().numpy()
    chosen = [
        int(np.argmax([*(Judge(SignImage(own[-1], mask))(own[:-1])[:, alike] <= 1), True]))
        for own, mask, alike in zip(pixels, masks.cpu().numpy(), likenesses.tolist(), strict=True)
    ]
    return options[torch.arange(len(options)), chosen]
