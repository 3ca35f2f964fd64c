"""A small U-Net that marks the main sign in a crop."""

import torch
from torch import Tensor
from torch.nn import functional

from natadv_models.layers import UNet, standardize

SIZE = 96


class SignSegmenter(UNet):
    """RGB in 0 to 1, (batch, 3, SIZE, SIZE), to one logit per pixel."""

    def __init__(self) -> None:
        super().__init__(3, (16, 32, 64, 96, 128), 1)

    def forward(self, features: Tensor) -> Tensor:
        lifted = standardize(torch.sqrt(features + 0.01))  # the root lifts shadows
        return functional.interpolate(super().forward(lifted), scale_factor=2, mode="bilinear")
