"""Wear that a network's gradient steers, made where the network runs.

Both searches stop at a sign's first misreading. Past it the symbol is often gone, or has become
another, and training on that costs clean accuracy.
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
_SHARES = (0.015, 0.09)  # of the image. At legibility 0.8, patches on the symbol cover about 0.05.


def restyled(network: nn.Module, signs: EncodedBatch, targets: Tensor) -> Tensor:
    """Algorithm 1 in a few steps: the gradient pulls each draw, in place of the best of 30."""
    alpha = signs.styles.new_full((len(targets), 1), _RADII[0])
    right = trial = torch.cat([alpha, signs.styles], dim=1)
    pull, misread = _MOST_PULL * torch.rand_like(alpha), torch.zeros_like(alpha, dtype=torch.bool)
    for radius in _RADII[1:]:
        rows = trial.detach().requires_grad_()
        wrong, slope = _probe(network, signs.paint(rows[:, 1:], rows[:, :1]), targets, rows)
        misread = misread | wrong[:, None]
        step = (2 * torch.rand_like(slope) - 1 + pull * slope.sign()).clamp(-1, 1)
        moved = style_step(trial, step, radius)
        moved[:, 0] = radius
        right, trial = right.where(misread, trial), trial.where(misread, moved)
    rows = right.lerp(trial, torch.empty_like(alpha).uniform_(_LEAST_PAST, 1))
    return signs.paint(rows[:, 1:], rows[:, :1])


def patched(network: nn.Module, signs: EncodedBatch, targets: Tensor) -> Tensor:
    """Patches of heavy wear on a sign that is otherwise lightly worn, or clean."""
    styles, coats = signs.styles.clone(), list[Tensor]()
    images = signs.paint(styles, (torch.rand_like(styles[:, :1]) * 1.6 - 0.8).relu())
    for kind in _COATS:
        styles[:, : len(WEAR_KINDS)] = -6
        styles[:, WEAR_KINDS.index(kind)] = 6
        coats.append(signs.paint(styles, torch.full_like(styles[:, :1], MAX_ALPHA)))
    return placed(network, images, torch.stack(coats, dim=1), targets)


def placed(network: nn.Module, images: Tensor, coats: Tensor, targets: Tensor) -> Tensor:
    """`coats` is (batch, n, 3, side, side): each sign under several kinds of heavy wear."""
    count, kinds, _, side, _ = coats.shape
    cells = (images.new_empty(count, 1).uniform_(*_SHARES) * _CELLS**2 / _PATCH_STEPS).long()
    coats = coats.where(torch.rand_like(coats[:, :, :1, :1, :1]) < 0.7, images[:, None])
    for step in range(_PATCH_STEPS):
        changes, probed = coats - images[:, None], images.detach().requires_grad_()
        wrong, slope = _probe(network, probed, targets, probed)
        gains = (changes * slope[:, None]).sum(dim=2)
        gains = functional.avg_pool2d(functional.adaptive_avg_pool2d(gains, _CELLS), 3, 1, 1)
        luck = images.new_empty(count, kinds, 5, 5).normal_()
        gains = gains * (0.7 * functional.interpolate(luck, _CELLS, mode="bilinear")).exp()
        best = gains.amax(dim=1, keepdim=True)
        least = best.flatten(1).sort(descending=True).values.gather(1, cells).clamp_min(0)
        least = least.masked_fill(wrong[:, None] & (step > 0), torch.inf)
        chosen = (gains == best) & (best > least[..., None, None])
        cover = functional.interpolate(chosen.float(), side, mode="bilinear")
        images = images + (changes * cover[:, :, None]).sum(dim=1)
    return images


def _probe(
    network: nn.Module, images: Tensor, targets: Tensor, source: Tensor
) -> tuple[Tensor, Tensor]:
    """Which are misread, and the gradient of the lead of a rival, drawn from the likelier ones."""
    logits = forward(network.eval(), images)
    others = logits.detach().scatter(1, targets[:, None], -torch.inf)
    rivals = (2 * others - torch.empty_like(others).exponential_().log()).argmax(1, keepdim=True)
    lead = logits.gather(1, rivals) - logits.gather(1, targets[:, None])
    return logits.argmax(dim=1) != targets, torch.autograd.grad(lead.sum(), source)[0]
