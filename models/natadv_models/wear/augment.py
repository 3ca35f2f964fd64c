"""Differentiable augmentation, so that a discriminator cannot learn a few photos by heart."""

import torch
from torch import Tensor
from torch.nn import functional

from natadv_models.wear.translator import Signs


def augmented(signs: Signs) -> Signs:
    """Another pose, exposure and sharpness. Saturation is left alone: losing it is wear."""
    count, side, like = len(signs), signs.images.shape[-1], signs.images
    pose = torch.eye(2, 3, device=like.device) + 0.09 * like.new_empty(count, 2, 3).normal_()
    pose[:, :, 0] *= like.new_empty(count, 1).normal_().sign()
    with torch.autocast(like.device.type, enabled=False):
        places = functional.affine_grid(pose, list(like.shape), align_corners=False)
        both = torch.cat([signs.images, signs.masks], dim=1)
        images = _softened(both, side / 96 * like.new_empty(count).uniform_(0.4, 1.5))
        images = functional.grid_sample(images, places, align_corners=False)
    images, masks = images.split(3, dim=1)
    haze = like.new_empty(count, 1, 1, 1).uniform_(-0.03, 0.1)
    images = ((images + 1) * _gains(like, 0.2, 0.04) * (1 - haze) - 1) + haze
    return Signs(images + 0.02 * torch.randn_like(images), masks.detach())


def relit(*images: Tensor) -> list[Tensor]:
    """The same other camera for each of the images: its saturation, gain and colour cast."""
    like = images[0]
    saturation = like.new_empty(len(like), 1, 1, 1).uniform_(0.9, 1.35)
    gains = _gains(like, 0.25, 0.04)
    vivid = (torch.lerp(image.mean(dim=1, keepdim=True), image, saturation) for image in images)
    return [((image + 1) * gains - 1).clamp(-1, 1) for image in vivid]


def _gains(like: Tensor, exposure: float, cast: float) -> Tensor:
    shared, own = (like.new_empty(len(like), channels, 1, 1).normal_() for channels in (1, 3))
    return (exposure * shared + cast * own).exp()


def _softened(images: Tensor, sigmas: Tensor) -> Tensor:
    pixels = torch.arange(images.shape[-1], device=images.device)
    offsets = pixels[:, None] - pixels
    weights = ((offsets / sigmas[:, None, None, None]) ** 2 / -2).clamp(min=-30).softmax(dim=-1)
    return weights @ images @ weights.mT
