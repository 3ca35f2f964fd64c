"""Training a classifier on labelled signs, half of them perturbed if wanted."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.goal import Goal
from natadv_core.augmentation import Augmenter
from natadv_core.choices import Augmentation
from natadv_core.sample import Record
from natadv_models.classifier.architectures import ARCHITECTURES, Design
from natadv_models.classifier.augment import augment
from natadv_models.classifier.dataset import RESIZE, TrainingSet, as_tensor, fingerprint
from natadv_models.classifier.placing import placed
from natadv_models.fitting import Batch, Course, Sitting, fit, forward

_COPIES = 6  # per visit to a sign: its surface costs as much as a hundred paintings of it
_SHUFFLED_BATCHES = 16
_PLACED_SHARE = 0.5
_HEAD_RATE = 4e-3


@dataclass(frozen=True)
class Hardening:
    kinds: Sequence[Augmentation]
    augmenter: Augmenter


def train_classifier(
    data: TrainingSet,
    design: Design,
    hardening: Hardening | None,
    sitting: Sitting,
    validation: float,
) -> Iterator[Record]:
    torch.manual_seed(sitting.seed)
    network, usual = design.build(len(data.names)), ARCHITECTURES[design.arch]
    held = data.held_out(validation, sitting.seed)
    odds = data.targets[~held].bincount(minlength=len(data.names)).clamp_min(1).rsqrt()
    draws = Draws(data, odds[data.targets] * ~held, network)  # rare classes are drawn more often

    @torch.no_grad()
    def validate() -> Record:
        parts = held.nonzero()[:, 0].split(usual.batch)
        right = [
            forward(network.eval(), data.images(p)).argmax(1).cpu() == data.targets[p]
            for p in parts
        ]
        return {"accuracy": round(torch.cat(right).float().mean().item(), 4)}

    recipe = {
        "arch": design.arch,
        "size": design.side,
        "pretrained": design.pretrained,
        "freeze": design.freeze,
        "augment": hardening and ",".join(hardening.kinds),
        "validation": validation,
        "labels": ",".join(data.names),
        "images": fingerprint(data.crops),
    }
    spec = {"channels": "rgb", "range": 1, "resize": RESIZE, "output": "logits"}
    course = Course(
        "classifier",
        network,
        partial(draws.batches, usual.batch, hardening),
        partial(functional.cross_entropy, label_smoothing=0.02),
        math.ceil(int((~held).sum()) / usual.batch),
        recipe,
        _HEAD_RATE if design.freeze else usual.rate,
        {"spec": spec | {"size": design.side, "labels": data.names}},
        validate if held.any() else dict,
    )
    return fit(course, sitting)


@dataclass(frozen=True)
class Draws:
    data: TrainingSet
    odds: Tensor
    network: nn.Module

    def batches(self, size: int, hardening: Hardening | None, rng: Generator) -> Iterator[Batch]:
        half = 0 if hardening is None else size // 2
        perturbed = None if hardening is None else self._perturbed(half, hardening, rng)
        while True:
            chosen = torch.multinomial(self.odds, size - half, replacement=True)
            images, targets = self.data.images(chosen), self.data.targets[chosen]
            if perturbed is not None:
                more, order = next(perturbed), torch.randperm(size)
                images, targets = torch.cat([images, more[0]]), torch.cat([targets, more[1]])
                images, targets = images[order], targets[order]
            yield (augment(images),), targets

    def _perturbed(
        self, size: int, hardening: Hardening, rng: Generator
    ) -> Iterator[tuple[Tensor, Tensor]]:
        total, augmenter = size * _SHUFFLED_BATCHES, hardening.augmenter
        while True:
            chosen = torch.multinomial(self.odds, math.ceil(total / _COPIES), replacement=True)
            copies, coats = list[Pixels](), dict[int, Tensor]()
            for index in chosen.tolist():
                crop, kind = self.data.crops[index], rng.choice(hardening.kinds)
                if kind == "adversarial" and rng.random() < _PLACED_SHARE:
                    own = as_tensor(augmenter.coats(crop.pixels, crop.scene, rng))
                    coats |= dict.fromkeys(range(len(copies), len(copies) + _COPIES), own)
                    copies += [crop.pixels] * _COPIES
                else:
                    margins = partial(self._margins, int(self.data.targets[index]))
                    copies += augmenter.copies(kind, crop.pixels, crop.scene, rng, _COPIES, margins)
            images, targets = (
                as_tensor(copies),
                self.data.targets[chosen].repeat_interleave(_COPIES),
            )
            for part in torch.tensor(list(coats)).split(2 * size) if coats else ():
                own = torch.stack([coats[index] for index in part.tolist()])
                images[part] = placed(self.network, images[part], own, targets[part])
            for part in torch.randperm(len(copies))[:total].split(size):
                yield images[part], targets[part]

    @torch.no_grad()
    def _margins(self, truth: int, images: Sequence[Pixels]) -> Floats:
        logits = forward(self.network.eval(), as_tensor(images)).cpu().numpy()
        margins: Floats = Goal(truth).leads(logits).min(axis=1)
        return margins
