"""A local implicit function, in the manner of DISCO (Ho and Vasconcelos, 2022).

An encoder maps the image to a grid of features. A small perceptron then gives the clean colour at
any place, from the features there, the place within its cell, and the colour that it has.
"""

import torch
from torch import Tensor, nn

from natadv_models.layers import UNet

SIDE = 64
_FEATURES, _HIDDEN = 24, 32


class PurifierNet(nn.Module):
    """An encoder of the whole image, and a perceptron that repaints each pixel."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = UNet(3, (32, 48, 64, 96), _FEATURES)
        self.first, self.last = nn.Linear(_FEATURES + 5, _HIDDEN), nn.Linear(_HIDDEN, 6)
        self.middle = nn.Linear(_HIDDEN, _HIDDEN)
        for weight in self.last.parameters():  # it starts by changing nothing
            nn.init.zeros_(weight)

    def forward(self, images: Tensor, down: Tensor, across: Tensor, colours: Tensor) -> Tensor:
        """RGB from 0 to 1: images (batch, 3, SIDE, SIDE), and colours (batch, h, w, 3) in and out.

        The colours lie in the rows `down` (batch, h) and the columns `across`, from 0 to 1.
        """
        level, spread = exposure(images)
        grid = self.encoder((images - level) / spread).permute(0, 2, 3, 1)
        rows = torch.unflatten(_blend(down) @ grid.flatten(2), 2, grid.shape[2:])
        own = (colours - level) / spread
        y, x = (torch.cos(places * (torch.pi * SIDE)) for places in (down, across))
        within = torch.broadcast_tensors(y[:, :, None, None], x[:, None, :, None])
        hidden = self.first(torch.cat([_blend(across)[:, None] @ rows, *within, own], dim=3))
        gain, offset = self.last(self.middle(hidden.relu()).relu()).float().chunk(2, dim=3)
        clean: Tensor = colours + (gain * own + offset) * spread
        return clean


def _blend(places: Tensor) -> Tensor:
    """Each cell's share in each place. As a product, this is several times faster than sampling."""
    cells = torch.arange(SIDE // 2, device=places.device)
    return (
        1 - ((places * len(cells) - 0.5).clamp(0, len(cells) - 1)[..., None] - cells).abs()
    ).relu()


def exposure(images: Tensor) -> tuple[Tensor, Tensor]:
    """Each image's mean and deviation, as (batch, 1, 1, 1)."""
    level = images.mean(dim=(1, 2, 3), keepdim=True)
    return level, ((images - level).square().mean(dim=(1, 2, 3), keepdim=True) + 4e-4).sqrt()
