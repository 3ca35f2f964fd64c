"""Training the purifier on pairs of worn and clean signs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from natadv_core.arrays import Mask, Pixels
from natadv_core.attacks.augmentation import Augmenter
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import InputError
from natadv_core.imaging.codecs import decode_image
from natadv_core.imaging.resize import shrink
from natadv_models.classifier.dataset import Crop, as_tensor, fingerprint
from natadv_models.purifier.network import SIDE, PurifierNet, exposure
from natadv_models.training.loop import Batch, RunConfig, TrainingTask, fit

_KEPT_SIDE = 80  # over the encoder's, so that the decoder learns of finer detail than it has
_BATCH, _LINES = 32, 24
_COPIES, _SHUFFLED_BATCHES = 6, 16


@dataclass(frozen=True)
class TrainingExample:
    """A clean sign for the purifier to give back."""

    clean: Crop
    worn: Pixels | None
    """Given, or else painted anew at each visit."""
    odds: float
    """A small photo has little detail to teach."""

    @classmethod
    def of(cls, sample: Sample, mask: Mask | None) -> TrainingExample:
        odds, own = (
            min(*sample.pixels.shape[:2], _KEPT_SIDE) ** 2,
            Crop.of(sample, _KEPT_SIDE, mask),
        )
        if sample.original is None:
            return cls(own, None, odds)
        original = Sample(decode_image(sample.original)[0])
        return cls(Crop.of(original, _KEPT_SIDE), own.pixels, odds)


def train_purifier(
    examples: Sequence[TrainingExample], augmenter: Augmenter, config: RunConfig
) -> Iterator[Record]:
    if not any(example.worn is not None or example.clean.mask is not None for example in examples):
        raise InputError("no sign was found to learn from; give crops of clean signs")
    torch.manual_seed(config.seed)
    recipe = {"images": fingerprint([example.clean for example in examples])}
    batches, steps = partial(_batches, examples, augmenter), math.ceil(len(examples) / _BATCH)
    return fit(
        TrainingTask("purifier", PurifierNet(), batches, relative_error, steps, recipe), config
    )


def relative_error(colours: Tensor, targets: Tensor) -> Tensor:
    """L1 and L2, which minds a patch more than a haze.

    They are over the image's deviation, the targets' last channel, so that dark signs count too.
    """
    errors = (colours - targets[..., :3]) / targets[..., 3:]
    return (errors.abs() + errors.square()).mean()


def _batches(
    examples: Sequence[TrainingExample], augmenter: Augmenter, rng: Generator
) -> Iterator[Batch]:
    """Each visit to a sign also gives it clean, which has to stay so."""
    odds = np.array([example.odds for example in examples], float)
    while True:
        pairs: list[tuple[Pixels, Pixels]] = []
        while len(pairs) < _BATCH * _SHUFFLED_BATCHES:
            clean = (example := examples[rng.choice(len(odds), p=odds / odds.sum())]).clean
            if example.worn is None:
                worn = augmenter.copies("wear", clean.pixels, clean.sign, rng, _COPIES)
            else:
                worn = [example.worn] * 2
            pairs += [(image, clean.pixels) for image in [*worn, clean.pixels]]
        for part in torch.randperm(len(pairs))[: _BATCH * _SHUFFLED_BATCHES].split(_BATCH):
            yield _batch([_reframed(pairs[index], rng) for index in part.tolist()])


def _reframed(pair: tuple[Pixels, Pixels], rng: Generator) -> tuple[Pixels, Pixels]:
    """Half are cropped tighter or looser, and turned a little."""
    if rng.random() < 0.5:
        return pair
    centre, size = rng.normal(_KEPT_SIDE / 2, 8, 2).tolist(), (_KEPT_SIDE, _KEPT_SIDE)
    matrix = cv2.getRotationMatrix2D(centre, rng.normal(0, 5), rng.uniform(0.8, 1.35))
    worn, clean = (cv2.warpAffine(x, matrix, size, borderMode=cv2.BORDER_REPLICATE) for x in pair)
    return worn, clean


def _batch(pairs: list[tuple[Pixels, Pixels]]) -> Batch:
    """The loss is taken on some rows and columns, more of them through the symbol."""
    images, count = as_tensor([shrink(worn, (SIDE, SIDE)) for worn, _ in pairs]), len(pairs)
    odds = (torch.linspace(-2, 2, _KEPT_SIDE).square() / -2).exp().expand(2 * count, -1)
    rows, columns = torch.multinomial(odds, _LINES).chunk(2)
    chosen = (torch.arange(count)[:, None, None], rows[:, :, None], columns[:, None])
    worn, clean = (
        torch.from_numpy(np.stack(side))[chosen] / 255 for side in zip(*pairs, strict=True)
    )
    cast = (0.08 * torch.randn(count, 1, 1, 3)).exp()  # other cameras, other light
    images, worn, clean = images * cast.view(-1, 3, 1, 1), worn * cast, clean * cast
    spread = exposure(images)[1].expand(-1, _LINES, _LINES, 1)
    down, across = ((lines + 0.5) / _KEPT_SIDE for lines in (rows, columns))
    return (images, down, across, worn), torch.cat([clean, spread], dim=3)
