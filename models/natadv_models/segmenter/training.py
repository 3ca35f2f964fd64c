"""Training the sign segmenter."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from natadv_core.data.sample import Record, Sample
from natadv_models.segmenter.network import SignSegmenter
from natadv_models.segmenter.scenes import UNSURE, Scenes
from natadv_models.training.loop import Batch, RunConfig, TrainingTask, fit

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


def train_segmenter(photos: Iterable[Sample], config: RunConfig) -> Iterator[Record]:
    torch.manual_seed(config.seed)
    network = SignSegmenter()
    scenes = Scenes(photos, chance := np.random.default_rng(config.seed))

    def batches(rng: Generator) -> Iterator[Batch]:
        chance.bit_generator.state = rng.bit_generator.state
        while True:
            drawn = zip(*(scenes.draw() for _ in range(BATCH)), strict=True)
            images, targets = (torch.from_numpy(np.stack(arrays)) for arrays in drawn)
            yield (images.permute(0, 3, 1, 2) / 255,), targets[:, None]

    task = TrainingTask("segmenter", network, batches, segmentation_loss, STEPS_PER_EPOCH, {})
    return fit(task, config)
