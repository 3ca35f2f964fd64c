"""The convolutional networks around the layered generator. Each sees the sign, not its backdrop."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from natadv_core.choices import WEAR_KINDS
from natadv_models.layers import UNet, conv_block, he_initialised

SIZE = 96
_LINEAR_GAIN = 100  # so few weights would otherwise learn too slowly to lead


def _level(images: Tensor, masks: Tensor) -> Tensor:
    """How bright each sign is. A high power of the brightest channel comes close to its white."""
    powers = ((images + 1).amax(dim=1, keepdim=True) ** 4 * masks).mean(dim=(2, 3), keepdim=True)
    return (powers / (masks.mean(dim=(2, 3), keepdim=True) + 1e-4) + 1e-5) ** 0.25


def _evenly_lit(images: Tensor, masks: Tensor) -> Tensor:
    """Four channels: the sign at a standard exposure, and its mask."""
    paint = ((images + 1) / _level(images, masks) - 0.7) * masks
    return torch.cat([2 * paint, masks], dim=1).contiguous(memory_format=torch.channels_last)


class Restorer(nn.Module):
    """The clean direction. It gives a colour transform per place, and no pixels of its own.

    The transform is smooth and is applied at the photo's resolution, so edges stay sharp.
    """

    def __init__(self) -> None:
        super().__init__()
        self.net = UNet(4, (24, 40, 64, 80, 80), 12)
        for parameter in self.net.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, images: Tensor, masks: Tensor) -> Tensor:
        """(n, 12, side / 2, side / 2): per channel, the change as a x (red, green, blue, 1)."""
        weights, offsets = (self.net(_evenly_lit(images, masks)) / 4).split(9, dim=1)
        weights, level = weights.unflatten(1, (3, 3)), _level(images, masks)
        constant = offsets * level + weights.sum(dim=2) * (1 - 0.7 * level)
        return torch.cat([weights, constant[:, :, None]], dim=2).flatten(1, 2)

    def restore(self, images: Tensor, masks: Tensor) -> Tensor:
        transform = functional.interpolate(self(images, masks), scale_factor=2, mode="bilinear")
        red, green, blue, constant = transform.contiguous().unflatten(1, (3, 4)).unbind(dim=2)
        for weight, channel in zip((red, green, blue), images.split(1, dim=1), strict=True):
            constant = torch.addcmul(constant, weight, channel)
        return torch.addcmul(images, constant, masks)


class StyleEncoder(nn.Module):
    """E(x): a logit of exposure for each kind of wear."""

    def __init__(self) -> None:
        super().__init__()
        widths = (4, 16, 32, 48, 64)
        stages = [conv_block(*pair, stride=2) for pair in pairwise(widths)]
        self.features = nn.Sequential(*stages, conv_block(64, 64))
        self.head = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, len(WEAR_KINDS)))

    def forward(self, images: Tensor, masks: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(_evenly_lit(images, masks)).mean(dim=(2, 3)))
        return logits.float() - 1


class PatchDiscriminator(nn.Module):
    """D(x), from the mean over small patches. They show paint and dirt, but no whole symbol.

    The two domains seldom hold the same signs, and a wider view would tell them apart by that.

    A second verdict is linear in how vivid and how rough the paint is. Real signs are mostly fresh
    or quite bleached, so patches alone would push a half-faded sign back toward fresh.
    """

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *(nn.AvgPool2d(2), nn.Conv2d(4, 32, 3, 1, 1), nn.LeakyReLU(0.2)),
            *(nn.Conv2d(32, 48, 3, 2, 1), nn.LeakyReLU(0.2)),
            *(nn.Conv2d(48, 64, 1), nn.LeakyReLU(0.2)),
        )
        self.head = nn.Sequential(nn.Linear(64, 128), nn.LeakyReLU(0.2), nn.Linear(128, 2))
        self.linear = nn.Linear(2, 2)
        nn.init.zeros_(he_initialised(self).linear.weight)

    def forward(self, images: Tensor, masks: Tensor) -> Tensor:
        """Logits, as (n, domains, verdicts)."""
        inner = (functional.avg_pool2d(masks, 4) - 0.7).relu() + 1e-4
        inner, paint = inner / inner.sum(dim=(2, 3), keepdim=True), _evenly_lit(images, masks)
        logits: Tensor = self.head((self.features(paint) * inner).sum(dim=(2, 3)))
        with torch.autocast(images.device.type, enabled=False):
            overall = self.linear(_condition(paint[:, :3], inner))
        return torch.stack([logits.float(), _LINEAR_GAIN * overall], dim=2)


def _condition(paint: Tensor, weights: Tensor) -> Tensor:
    """(n, 2): the saturation of the most vivid paint, and the usual contrast between neighbours."""
    half = functional.avg_pool2d(paint.contiguous(), 2) / 2 + 0.7  # white is near 1
    coarse, grey = functional.avg_pool2d(half, 2), half.mean(dim=1, keepdim=True)
    high, low = coarse.amax(dim=1, keepdim=True), coarse.amin(dim=1, keepdim=True)
    vivid = (((high - low) / (high.relu() + 0.15)) ** 3 * weights).sum(dim=(2, 3))
    steps = (grey[..., ::2, ::2] - grey[..., 1::2, 1::2]).abs()
    rough = ((steps + 0.01).log() * weights).sum(dim=(2, 3))
    return torch.cat([6 * ((vivid + 1e-6) ** (1 / 3) - 0.27), 3 * (rough + 3.2)], dim=1)
