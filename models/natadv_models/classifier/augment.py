"""Random camera effects for a batch of training crops."""

import torch
from torch import Tensor
from torch.nn import functional

_SWAPPED_SHARE = 0.9


def augment(images: Tensor) -> Tensor:
    """Float RGB in 0 to 1, (batch, 3, size, size). No flips: they change a sign's meaning."""
    with images.device:
        return _expose(_defocus(_reframe(images))).clamp(0, 1)


def with_other_backdrops(images: Tensor, masks: Tensor) -> Tensor:
    """Most signs, each before a neighbour's backdrop. `masks` is (batch, 1, size, size).

    A network that cannot read a worn sign would otherwise learn its backdrop by heart.
    """
    outside = 1 - functional.max_pool2d(masks, 3, 1, 1)
    sums = functional.adaptive_avg_pool2d(torch.cat([images * outside, outside], dim=1), 4)
    sums = functional.interpolate(sums, images.shape[2:], mode="bilinear")
    sums = sums + 0.02 * sums.mean(dim=(2, 3), keepdim=True)
    backdrops = (sums[:, :3] / (sums[:, 3:] + 1e-6)).lerp(images, outside)
    area = masks.mean(dim=(2, 3), keepdim=True)
    light = (images * masks).mean(dim=(1, 2, 3), keepdim=True) / area
    backdrops = ((backdrops / (light + 0.02)).roll(1, 0) * (light + 0.02)).clamp(0, 1)
    moved = (torch.rand_like(light) < _SWAPPED_SHARE) & (sums[:, 3:].roll(1, 0) > 0)
    return images.lerp(backdrops, moved * (1 - masks))


def _uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def _reframe(images: Tensor) -> Tensor:
    count = len(images)
    turn = torch.randn(count) * 0.12
    zoom = (torch.randn(count, 1, 1) * 0.13).exp()
    rotation = torch.stack([turn.cos(), -turn.sin(), turn.sin(), turn.cos()], 1).view(-1, 2, 2)
    linear = zoom * (rotation + torch.randn(count, 2, 2) * 0.05)
    matrix = torch.cat([linear, _uniform(-0.15, 0.15, count, 2, 1)], dim=2)
    grid = functional.affine_grid(matrix, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)


def _defocus(images: Tensor) -> Tensor:
    """Blur a quarter of the batch, unevenly across and down; sharpen or soften the rest."""
    size, quarter = images.shape[-1], len(images) // 4
    coarse = torch.randint(size // 3, size, (2,), device="cpu").tolist()
    small = functional.interpolate(images[:quarter], coarse, mode="bilinear", antialias=True)
    images[:quarter] = functional.interpolate(small, (size, size), mode="bilinear")
    soft = functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
    return images.lerp(soft, _uniform(-1.0, 0.5, len(images), 1, 1, 1)).clamp(1e-4, 1)


def _expose(images: Tensor) -> Tensor:
    count, size = len(images), images.shape[-1]
    images = images.mean(1, keepdim=True).lerp(images, _uniform(0.5, 1.4, count, 1, 1, 1))
    images = images.clamp_min(1e-4) ** _uniform(-0.4, 0.4, count, 1, 1, 1).exp()
    shade = functional.interpolate(torch.randn(count, 1, 5, 5), (size, size), mode="bilinear")
    light = shade * _uniform(0, 0.45, count, 1, 1, 1) + _uniform(-0.1, 0.1, count, 3, 1, 1)
    images = images * (light + _uniform(-0.5, 0.5, count, 1, 1, 1)).exp()
    noise = _uniform(0, 0.06, count, 1, 1, 1) * images.mean(dim=(1, 2, 3), keepdim=True)
    return images + noise * torch.randn(count, 1, size, size)
