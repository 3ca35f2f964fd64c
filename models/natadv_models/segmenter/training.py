"""Training the sign segmenter."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from natadv_core.choices import Device
from natadv_core.errors import InputError
from natadv_core.sample import Record, Sample
from natadv_models.checkpoints import Checkpoint
from natadv_models.fitting import fit, torch_device
from natadv_models.segmenter.network import SignSegmenter
from natadv_models.segmenter.scenes import UNSURE, Scenes

BATCH = 32
STEPS_PER_EPOCH = 250


def segmentation_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy plus soft IoU, which keeps small signs from being outweighed."""
    known = targets != UNSURE
    targets, guess = targets * known, logits.sigmoid() * known
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, known.float())
    overlap = (guess * targets).sum(dim=(1, 2, 3))
    union = (guess + targets).sum(dim=(1, 2, 3)) - overlap
    loss: Tensor = entropy + 0.5 * (1 - (overlap + 20) / (union + 20)).mean()
    return loss


def train_segmenter(
    photos: Iterable[Sample],
    run: Path,
    *,
    epochs: int,
    seed: int,
    device: Device,
    start: Path | None = None,
) -> Iterator[Record]:
    """Yield one record per epoch, after saving that epoch's checkpoint in `run`.

    `start` is an earlier run, whose weights are trained further.
    """
    torch.manual_seed(seed)
    network, steps = SignSegmenter(), epochs * STEPS_PER_EPOCH
    if start is not None:
        if (earlier := Checkpoint.load(start)).kind != "segmenter":
            raise InputError(f"{start} holds a {earlier.kind}; name a segmenter's run")
        network.load_state_dict(earlier.weights)
    scenes = Scenes(photos, np.random.default_rng(seed))

    def next_batch() -> tuple[Tensor, Tensor]:
        drawn = zip(*(scenes.draw() for _ in range(BATCH)), strict=True)
        images, targets = (torch.from_numpy(np.stack(arrays)) for arrays in drawn)
        return images.permute(0, 3, 1, 2) / 255, targets[:, None]

    losses = fit(network, next_batch, segmentation_loss, steps=steps, device=torch_device(device))
    for epoch in range(1, epochs + 1):
        loss = sum(islice(losses, STEPS_PER_EPOCH)) / STEPS_PER_EPOCH
        Checkpoint("segmenter", network.state_dict(), {"epoch": epoch, "seed": seed}).save(run)
        yield {"epoch": epoch, "loss": round(loss, 4)}
