"""A small U-Net that marks the main sign in a crop."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from natadv_models.layers import conv_block, standardize

SIZE = 96
_WIDTHS = (16, 32, 64, 96, 128)


class SignSegmenter(nn.Module):
    """RGB in 0 to 1, (batch, 3, SIZE, SIZE), to one logit per pixel."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(conv_block(inputs, width, stride=2), conv_block(width, width))
            for inputs, width in zip((3, *_WIDTHS), _WIDTHS, strict=False)
        )
        pairs = list(zip(_WIDTHS[:0:-1], _WIDTHS[-2::-1], strict=True))
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for coarse, fine in pairs)
        self.up = nn.ModuleList(conv_block(fine, fine) for _, fine in pairs)
        self.head = nn.Conv2d(_WIDTHS[0], 1, 3, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        features, skips = standardize(torch.sqrt(images + 0.01)), []  # the root lifts shadows
        for stage in self.down:
            features = stage(features)
            skips.append(features)
        for narrow, up, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            features = up(functional.interpolate(narrow(features), scale_factor=2) + skip)
        return functional.interpolate(self.head(features).float(), scale_factor=2, mode="bilinear")
