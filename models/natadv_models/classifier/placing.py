"""Patches of wear, placed by a network's gradient where they hurt it most."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from natadv_models.fitting import forward

_STEPS, _CELLS = 2, 20
_SHARES = (0.015, 0.09)  # of the image. At legibility 0.8, patches on the symbol cover about 0.05.


def placed(network: nn.Module, images: Tensor, coats: Tensor, targets: Tensor) -> Tensor:
    """`coats` is (batch, n, 3, side, side): each sign under several kinds of heavy wear."""
    count, kinds, _, side, _ = coats.shape
    cells = (torch.empty(count, 1).uniform_(*_SHARES) * _CELLS**2 / _STEPS).long()
    coats = coats.where(torch.rand(count, kinds, 1, 1, 1) < 0.7, images[:, None])
    for _ in range(_STEPS):
        changes = coats - images[:, None]
        gains = (changes * _gradient(network, images, targets)[:, None]).sum(dim=2)
        gains = functional.avg_pool2d(functional.adaptive_avg_pool2d(gains, _CELLS), 3, 1, 1)
        luck = functional.interpolate(torch.randn(count, kinds, 5, 5), _CELLS, mode="bilinear")
        gains = gains * (0.7 * luck).exp()
        best = gains.amax(dim=1, keepdim=True)
        least = best.flatten(1).sort(descending=True).values.gather(1, cells).clamp_min(0)
        chosen = (gains == best) & (best > least[..., None, None])
        cover = functional.interpolate(chosen.float(), side, mode="bilinear")
        images = images + (changes * cover[:, :, None]).sum(dim=1)
    return images


def _gradient(network: nn.Module, images: Tensor, targets: Tensor) -> Tensor:
    """Of the lead of a rival class, which is drawn from the likelier ones."""
    images = images.detach().requires_grad_()
    logits = forward(network.eval(), images).cpu()
    others = logits.detach().scatter(1, targets[:, None], -torch.inf)
    rivals = torch.multinomial((2 * others).softmax(dim=1), 1)
    lead = logits.gather(1, rivals) - logits.gather(1, targets[:, None])
    return torch.autograd.grad(lead.sum(), images)[0]
