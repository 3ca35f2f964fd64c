"""Training a classifier on labelled signs, half of them perturbed if wanted."""

from collections.abc import Iterator
from functools import partial

import torch
from torch.nn import functional

from natadv_core.data.sample import Record
from natadv_models.classifier.architectures import ARCHITECTURES, ClassifierConfig
from natadv_models.classifier.dataset import RESIZE, TrainingSet, fingerprint
from natadv_models.classifier.sampler import BatchSampler, Hardening
from natadv_models.training.loop import RunConfig, TrainingTask, fit, forward

_HEAD_RATE = 4e-3


def train_classifier(
    data: TrainingSet,
    design: ClassifierConfig,
    hardening: Hardening | None,
    config: RunConfig,
    validation: float,
    batch: int | None = None,
) -> Iterator[Record]:
    torch.manual_seed(config.seed)
    network, usual = design.build(len(data.names)), ARCHITECTURES[design.arch]
    held = data.held_out(validation, config.seed)
    odds = data.targets[~held].bincount(minlength=len(data.names)).clamp_min(1).rsqrt()
    odds = odds[data.targets] * ~held  # rare classes are drawn more often
    sampler = BatchSampler(data, odds, network, batch or usual.batch, hardening, config)

    @torch.no_grad()
    def validate() -> Record:
        parts = held.nonzero()[:, 0].split(sampler.size)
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
        "batch": None if sampler.size == usual.batch else batch,
        "labels": ",".join(data.names),
        "images": fingerprint(data.crops),
    }
    spec = {"channels": "rgb", "range": 1, "resize": RESIZE, "output": "logits"}
    task = TrainingTask(
        "classifier",
        network,
        sampler.batches,
        partial(functional.cross_entropy, label_smoothing=0.02),
        sampler.steps,
        recipe,
        _HEAD_RATE if design.freeze else usual.rate,
        {"spec": spec | {"size": design.side, "labels": data.names}},
        validate if held.any() else dict,
    )
    return fit(task, config)
