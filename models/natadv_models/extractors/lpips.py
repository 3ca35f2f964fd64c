"""LPIPS 0.1 (Zhang et al. 2018) on a VGG-16 trunk, under torchvision's tensor names."""

import torch
from torch import Tensor, nn

_STAGES = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))  # width, and convolutions


class Lpips(nn.Module):
    """Two RGB images in -1 to 1, (2, 3, height, width), to their distance."""

    def __init__(self) -> None:
        super().__init__()
        self.features, self._taps, inputs = nn.Sequential(), list[int](), 3
        for width, depth in _STAGES:
            for _ in range(depth):
                self.features.extend([nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU()])
                inputs = width
            self._taps.append(len(self.features))
            self.features.append(nn.MaxPool2d(2))
        self.heads = nn.ParameterList(torch.rand(width) for width, _ in _STAGES)

    def forward(self, images: Tensor) -> Tensor:
        shift = torch.tensor([-0.030, -0.088, -0.188]).view(3, 1, 1)
        x, distances = (images - shift) / torch.tensor([0.458, 0.448, 0.450]).view(3, 1, 1), []
        for start, stop, head in zip([0, *self._taps], self._taps, self.heads, strict=False):
            for index in range(start, stop):
                x = self.features[index](x)
            unit = x / (x.square().sum(dim=1, keepdim=True).sqrt() + 1e-10)
            distances.append(((unit[0] - unit[1]).square().mean(dim=(1, 2)) * head).sum())
        return torch.stack(distances).sum(dim=0, keepdim=True)
