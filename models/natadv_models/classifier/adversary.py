"""Wear that a network's gradient steers, made where the network runs.

Both searches stop at a sign's first misreading, and aim only at the classes in `rivals`, which is
(batch, classes).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from natadv_core.attacks.published.wear import style_step
from natadv_core.choices import MAX_ALPHA, WEAR_KINDS
from natadv_models.classifier.encoded_signs import EncodedBatch
from natadv_models.training.loop import forward

_RADII = (0.6, 0.9, 1.2, MAX_ALPHA, MAX_ALPHA)
_MOST_PULL = 0.5
_LEAST_PAST = 0.3
_COATS = ("chalk", "peel", "rust", "grime")  # the kinds that can hide or fake a stroke
_PATCH_STEPS, _CELLS = 3, 20
_SHARES = (0.03, 0.2)  # of the image


def restyled(network: nn.Module, signs: EncodedBatch, targets: Tensor, rivals: Tensor) -> Tensor:
    """Algorithm 1 in a few steps: the gradient pulls each draw, in place of the best of 30."""
    alpha = signs.styles.new_full((len(targets), 1), _RADII[0])
    right = trial = torch.cat([alpha, signs.styles], dim=1)
    pull, misread = _MOST_PULL * torch.rand_like(alpha), torch.zeros_like(alpha, dtype=torch.bool)
    for radius in _RADII[1:]:
        rows = trial.detach().requires_grad_()
        wrong, slope = _probe(network, signs.paint(rows[:, 1:], rows[:, :1]), targets, rivals, rows)
        misread = misread | wrong[:, None]
        step = (2 * torch.rand_like(slope) - 1 + pull * slope.sign()).clamp(-1, 1)
        moved = style_step(trial, step, radius)
        moved[:, 0] = radius
        right, trial = right.where(misread, trial), trial.where(misread, moved)
    rows = right.lerp(trial, torch.empty_like(alpha).uniform_(_LEAST_PAST, 1))
    return signs.paint(rows[:, 1:], rows[:, :1])


def patched(network: nn.Module, signs: EncodedBatch, targets: Tensor, rivals: Tensor) -> Tensor:
    """Patches of heavy wear on a sign that is otherwise lightly worn, or clean."""
    styles, coats = signs.styles.clone(), list[Tensor]()
    images = signs.paint(styles, (torch.rand_like(styles[:, :1]) * 1.6 - 0.4).relu())
    for kind in _COATS:
        styles[:, : len(WEAR_KINDS)] = -6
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
        wrong, slope = _probe(network, probed, targets, rivals, probed)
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
    network: nn.Module, images: Tensor, targets: Tensor, rivals: Tensor, source: Tensor
) -> tuple[Tensor, Tensor]:
    """Which are misread, and the gradient of the lead of a rival, drawn from the likelier ones."""
    logits = forward(network.eval(), images)
    others = logits.detach().masked_fill(~rivals, -torch.inf)
    chosen = (2 * others - torch.empty_like(others).exponential_().log()).argmax(1, keepdim=True)
    truths = logits.gather(1, targets[:, None])
    lead = logits.gather(1, chosen) - truths
    return others.amax(dim=1) > truths[:, 0], torch.autograd.grad(lead.sum(), source)[0]
