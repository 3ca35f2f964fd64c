"""A local implicit function, in the manner of DISCO (Ho and Vasconcelos, 2022).

An encoder maps the image to a grid of features. A small perceptron then gives the clean colour at
any place, from the features there, the place within its cell, and the colour that it has.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from natadv_models.layers import UNet

SIDE = 64
_FEATURES, _HIDDEN = 24, 48


class Purifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = UNet(3, (32, 48, 64, 96), _FEATURES)
        last = nn.Linear(_HIDDEN, 6)
        nn.init.zeros_(last.weight)  # it starts by changing nothing
        nn.init.zeros_(last.bias)
        self.decoder = nn.Sequential(
            nn.Linear(_FEATURES + 5, _HIDDEN),
            nn.ReLU(),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.ReLU(),
            last,
        )

    def forward(self, images: Tensor, places: Tensor, colours: Tensor) -> Tensor:
        """RGB from 0 to 1: images (batch, 3, SIDE, SIDE), and colours (batch, n, 3) in and out.

        Places are (batch, n, 2): x and y, from -1 to 1.
        """
        level, spread = exposure(images)
        grid = self.encoder((images - level[..., None]) / spread[..., None])
        sampled = functional.grid_sample(
            grid, places[:, None], padding_mode="border", align_corners=False
        )
        within = torch.cos((places + 1) * (torch.pi * SIDE / 2))
        own = (colours - level) / spread
        change = self.decoder(torch.cat([sampled[:, :, 0].transpose(1, 2), within, own], dim=2))
        gain, offset = change.float().chunk(2, dim=2)
        clean: Tensor = colours + (gain * own + offset) * spread
        return clean


def exposure(images: Tensor) -> tuple[Tensor, Tensor]:
    """Each image's mean and deviation, as (batch, 1, 1)."""
    level = images.mean(dim=(1, 2, 3), keepdim=True)
    spread = ((images - level).square().mean(dim=(1, 2, 3), keepdim=True) + 4e-4).sqrt()
    return level[..., 0], spread[..., 0]
