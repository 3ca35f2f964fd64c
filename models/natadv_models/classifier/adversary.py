"""Wear that a network's gradient steers, made where the network runs.

Both searches aim only at the classes in `rivals`, which is (batch, classes).
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from natadv_core.choices import MAX_ALPHA, WEAR_KINDS
from natadv_core.perturbations.wear.ageing import NaturalLimits
from natadv_core.perturbations.wear.style import GRID
from natadv_models.classifier.encoded_signs import EncodedBatch
from natadv_models.training.loop import forward

_KINDS = len(WEAR_KINDS)
_COATS = ("chalk", "peel", "rust", "grime")  # the kinds that can hide or fake a stroke
_PATCH_STEPS, _CELLS = 3, 20
_SHARES = (0.03, 0.2)  # of the image
_CEILINGS = NaturalLimits(MAX_ALPHA, np.ones(_KINDS, np.float32)).ceilings
_PGD_STEPS, _PGD_STEP, _MOMENTUM = 4, 0.1, 0.7
_LEAST_SHARE = 0.03  # of alpha
_FIRST_COATS = (0.3, 0.55)  # of a kind's ceiling. A coat that shows nowhere has no gradient.
_RESTRAINT = 0.5  # the pull toward the clean symbol, where the judge is at its limit


def pgd(
    network: nn.Module,
    signs: EncodedBatch,
    targets: Tensor,
    rivals: Tensor,
    doubts_of: Callable[[Tensor], Tensor],
) -> Tensor:
    """Projected gradient descent on each kind's share of alpha, in each cell of a style.

    The more the judge doubts a sign, the more its step also turns back toward the clean symbol.
    Wear that fools only by ruining the symbol would be thinned later, and then teach nothing.
    """
    overall, grid = signs.styles.split([_KINDS, _KINDS * GRID**2], dim=1)
    shares = (overall[..., None, None] + grid.unflatten(1, (_KINDS, GRID, GRID))).sigmoid()
    most = shares.new_tensor(_CEILINGS).sigmoid()[:, None, None]
    coated = shares.new_tensor([kind in ("fade", *_COATS) for kind in WEAR_KINDS])[:, None, None]
    coats = coated * most * torch.empty_like(shares[..., :1, :1]).uniform_(*_FIRST_COATS)
    shares = (shares * torch.empty_like(shares[:, :1, :1, :1]).uniform_(0.3, 1)).maximum(coats)

    def projected(shares: Tensor) -> Tensor:
        return shares.detach().clamp_min(_LEAST_SHARE).minimum(most)

    def painted(shares: Tensor) -> Tensor:
        styles = torch.cat([torch.zeros_like(overall), shares.logit().flatten(1)], dim=1)
        return signs.paint(styles, torch.full_like(overall[:, :1], MAX_ALPHA))

    clean, velocity = _strokes(signs.images), torch.zeros_like(shares)
    for _ in range(_PGD_STEPS):
        shares = projected(shares).requires_grad_()
        probed = (images := painted(shares)).detach().requires_grad_()
        _, fooling = _probe(network, probed, targets, rivals)
        similarity = functional.cosine_similarity(_strokes(probed), clean)
        (restoring,) = torch.autograd.grad(similarity.sum(), probed)
        pull = _RESTRAINT * doubts_of(images.detach()).square().clamp_max(3)[:, None, None, None]
        (slope,) = torch.autograd.grad(images, shares, _unit(fooling) + pull * _unit(restoring))
        velocity = _MOMENTUM * velocity + _unit(slope)
        shares = shares + _PGD_STEP * _unit(velocity).clamp(-3, 3)
    return painted(projected(shares))


def _strokes(images: Tensor) -> Tensor:
    """The symbol, less the slow changes of light across it: (batch, values)."""
    side = images.shape[-1]
    light = functional.interpolate(functional.adaptive_avg_pool2d(images, 5), side, mode="bilinear")
    return ((images - light) * middle(images, side)).flatten(1)


def _unit(slopes: Tensor) -> Tensor:
    """Each sign's, scaled to a root mean square of 1."""
    return slopes / (slopes.square().mean(dim=(1, 2, 3), keepdim=True).sqrt() + 1e-12)


def patched(network: nn.Module, signs: EncodedBatch, targets: Tensor, rivals: Tensor) -> Tensor:
    """Patches of heavy wear on a lightly worn or clean sign, until its first misreading."""
    styles, coats = signs.styles.clone(), list[Tensor]()
    images = signs.paint(styles, (torch.rand_like(styles[:, :1]) * 1.6 - 0.4).relu())
    for kind in _COATS:
        styles[:, :_KINDS] = -6
        styles[:, WEAR_KINDS.index(kind)] = 6
        coats.append(signs.paint(styles, torch.empty_like(styles[:, :1]).uniform_(1, MAX_ALPHA)))
    return placed(network, images, torch.stack(coats, dim=1), targets, rivals)


def placed(
    network: nn.Module, images: Tensor, coats: Tensor, targets: Tensor, rivals: Tensor
) -> Tensor:
    """`coats` is (batch, n, 3, side, side): each sign under several kinds of heavy wear."""
    count, kinds, _, side, _ = coats.shape
    cells = (images.new_empty(count, 1).uniform_(*_SHARES) * _CELLS**2 / _PATCH_STEPS).long()
    coats = coats.where(torch.rand_like(coats[:, :, :1, :1, :1]) < 0.7, images[:, None])
    # The gradient is steepest on the symbol, but the judge leaves a search most room around it.
    heed = 1 - images.new_empty(count, 1, 1, 1).uniform_(-0.5, 1).relu() * middle(images, _CELLS)
    for step in range(_PATCH_STEPS):
        changes, probed = coats - images[:, None], images.detach().requires_grad_()
        wrong, slope = _probe(network, probed, targets, rivals)
        gains = (changes * slope[:, None]).sum(dim=2)
        gains = functional.avg_pool2d(functional.adaptive_avg_pool2d(gains, _CELLS), 3, 1, 1)
        luck = images.new_empty(count, kinds, 5, 5).normal_()
        gains = gains * heed * (0.7 * functional.interpolate(luck, _CELLS, mode="bilinear")).exp()
        best = gains.amax(dim=1, keepdim=True)
        least = best.flatten(1).sort(descending=True).values.gather(1, cells).clamp_min(0)
        least = least.masked_fill(wrong[:, None] & (step > 0), torch.inf)
        chosen = (gains == best) & (best > least[..., None, None])
        cover = functional.interpolate(chosen.float(), side, mode="bilinear")
        images = images + (changes * cover[:, :, None]).sum(dim=1)
    return images


def middle(like: Tensor, side: int) -> Tensor:
    """(side, side): 1 where a crop has its symbol, and 0 from the sign's rim outward."""
    steps = torch.linspace(-0.5, 0.5, side, device=like.device)
    return ((0.37 - steps.hypot(steps[:, None])) / 0.06).clamp(0, 1)


def _probe(
    network: nn.Module, images: Tensor, targets: Tensor, rivals: Tensor
) -> tuple[Tensor, Tensor]:
    """Which are misread, and the gradient of the lead of a rival, drawn from the likelier ones."""
    logits = forward(network.eval(), images)
    others = logits.detach().masked_fill(~rivals, -torch.inf)
    chosen = (2 * others - torch.empty_like(others).exponential_().log()).argmax(1, keepdim=True)
    truths = logits.gather(1, targets[:, None])
    lead = logits.gather(1, chosen) - truths
    return others.amax(dim=1) > truths[:, 0], torch.autograd.grad(lead.sum(), images)[0]
