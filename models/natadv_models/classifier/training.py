"""Training the small classifier on labelled samples."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from natadv_core.choices import Device
from natadv_core.classifiers.labels import Classes, canonical
from natadv_core.classifiers.preprocess import resize
from natadv_core.classifiers.spec import Spec
from natadv_core.errors import InputError
from natadv_core.sample import Record, Sample
from natadv_models.checkpoints import Checkpoint
from natadv_models.classifier.augment import augment
from natadv_models.classifier.network import SIZE, SignNet
from natadv_models.fitting import fit, torch_device

BATCH = 64
_SPEC = Spec(channels="rgb", range=1, resize="cv2-area", output="logits")


@dataclass(frozen=True)
class TrainingSet:
    images: Tensor  # uint8 (count, 3, SIZE, SIZE)
    targets: Tensor
    groups: list[str]
    names: list[str]

    @classmethod
    def gather(cls, samples: Iterable[Sample], names: Sequence[str] | None) -> "TrainingSet":
        images, labels, groups = [], [], []
        for sample in samples:
            if sample.label is None:
                raise InputError(f"{sample.id} has no label; sort the images into class folders")
            images.append(resize(sample.pixels, (SIZE, SIZE), _SPEC.resize))
            labels.append(sample.label)
            groups.append(sample.group or sample.digest)
        if len(set(map(canonical, labels))) < 2:
            raise InputError("training needs images of two classes or more")
        names = names or _names_of(labels)
        classes = Classes(len(names), names)
        targets = torch.tensor([classes.index(label) for label in labels])
        stacked = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)
        return cls(stacked, targets, groups, classes.names)

    def held_out(self, share: float, seed: int) -> Tensor:
        """True for validation images. Whole groups go, and each class keeps one for training."""
        rng, groups = np.random.default_rng(seed), np.array(self.groups)
        chosen: list[str] = []
        for target in self.targets.unique():
            own = rng.permutation(np.unique(groups[(self.targets == target).numpy()]))
            chosen += own[: min(math.ceil(share * len(own)), len(own) - 1)].tolist()
        return torch.from_numpy(np.isin(groups, chosen))


def _names_of(labels: list[str]) -> list[str]:
    spellings = {canonical(label): label for label in labels}
    if all(key.isdecimal() for key in spellings):
        return sorted(spellings, key=int)
    return sorted(spellings.values())


def train_classifier(
    data: TrainingSet, run: Path, *, epochs: int, validation: float, seed: int, device: Device
) -> Iterator[Record]:
    """Yield one record per epoch, after saving that epoch's checkpoint in `run`."""
    torch.manual_seed(seed)
    held = data.held_out(validation, seed)
    images, targets = data.images[~held], data.targets[~held]
    weights = targets.bincount()[targets].float().rsqrt()  # rare classes are drawn more often

    def next_batch() -> tuple[Tensor, Tensor]:
        chosen = torch.multinomial(weights, BATCH, replacement=True)
        return augment(images[chosen] / 255), targets[chosen]

    network, where = SignNet(len(data.names)), torch_device(device)
    steps = math.ceil(len(images) / BATCH)
    loss = partial(functional.cross_entropy, label_smoothing=0.02)
    losses = fit(network, next_batch, loss, steps=epochs * steps, device=where)
    spec = {key: getattr(_SPEC, key) for key in ("channels", "range", "resize", "output")}
    for epoch in range(1, epochs + 1):
        record: Record = {"epoch": epoch, "loss": round(sum(islice(losses, steps)) / steps, 4)}
        if held.any():
            record["accuracy"] = _accuracy(network, data.images[held], data.targets[held], where)
        settings = {"spec": spec | {"labels": data.names}, "epoch": epoch, "seed": seed}
        Checkpoint("classifier", network.state_dict(), settings).save(run)
        yield record


@torch.no_grad()
def _accuracy(network: SignNet, images: Tensor, targets: Tensor, device: torch.device) -> float:
    network.eval()
    guesses = [network(part.to(device) / 255).argmax(1).cpu() for part in images.split(256)]
    return round((torch.cat(guesses) == targets).float().mean().item(), 4)
