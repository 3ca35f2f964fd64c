"""Keeping from training the wear that leaves a person in doubt: no model can be right about it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from natadv_core.arrays import Floats, Pixels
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


class BatchJudge:
    """The judge of a batch of clean signs, each against its closest rival."""

    def __init__(self, clean: Tensor, masks: Tensor, likenesses: Tensor) -> None:
        signs = map(SignImage, _pixels(clean), masks.cpu().numpy(), strict=True)
        self._clean, self._judges = clean, list(map(Judge, signs))
        self._likenesses = likenesses.tolist()

    def doubts(self, worn: Tensor) -> Tensor:
        """One for each sign. Up to 1, it passes."""
        return worn.new_tensor(self._doubts(worn[:, None])[:, 0])

    def accepted(self, worn: Tensor) -> Tensor:
        """Each sign with as much of the wear on its symbol as passes, or else clean."""
        shares, clean = worn.new_tensor(_THINNED)[:, None, None, None], self._clean[:, None]
        options = clean.lerp(worn[:, None], 1 - (1 - shares) * middle(worn, worn.shape[-1]))
        chosen = [int(np.argmax([*(own <= 1), True])) for own in self._doubts(options)]
        return torch.cat([options, clean], dim=1)[torch.arange(len(options)), chosen]

    def _doubts(self, options: Tensor) -> Floats:
        """From (signs, options, 3, side, side) to (signs, options)."""
        each = zip(self._judges, _pixels(options), self._likenesses, strict=True)
        return np.array([judge(own)[:, alike] for judge, own, alike in each])


def _pixels(images: Tensor) -> Pixels:
    return (255 * images).round().byte().movedim(-3, -1).contiguous().cpu().numpy()
