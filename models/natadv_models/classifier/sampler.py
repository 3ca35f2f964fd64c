"""A classifier's training batches, half of them perturbed if wanted."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from numpy.random import Generator
from torch import Tensor, nn

from natadv_core.arrays import Pixels
from natadv_core.attacks.augmentation import Augmenter
from natadv_core.choices import Augmentation
from natadv_core.models.wear_generator import WearGenerator
from natadv_models.classifier.adversary import patched, pgd
from natadv_models.classifier.augment import augment, with_other_backdrops
from natadv_models.classifier.dataset import TrainingSet, as_tensor
from natadv_models.classifier.encoded_signs import EncodedSignCache
from natadv_models.classifier.judging import BatchJudge, Rivals
from natadv_models.classifier.replay import searched
from natadv_models.training.loop import Batch, RunConfig, torch_device

type _Part = tuple[Tensor, Tensor]
"""Images on the device, and their targets."""

_COPIES = 6  # per visit to a sign: its surface costs as much as a hundred paintings of it
_SHUFFLED_BATCHES = 16
_SEARCHES = ("patches", "pgd", "pgd", "pgd")
_SHOWINGS = 3  # of each image found, since a search costs more than a step of training
_REPLAYS = 8  # of each result of the adaptive search, which costs fifty times as much


@dataclass(frozen=True)
class Hardening:
    """The augmentations to train on, and what makes them."""

    kinds: Sequence[Augmentation]
    augmenter: Augmenter
    jobs: int = 1


class BatchSampler:
    """Draws batches of signs, each sign by its odds."""

    def __init__(
        self,
        data: TrainingSet,
        odds: Tensor,
        network: nn.Module,
        size: int,
        hardening: Hardening | None,
        config: RunConfig,
    ) -> None:
        self._data, self._odds, self._network, self._hardening = data, odds, network, hardening
        self.size, self.steps = size, math.ceil(int(odds.count_nonzero()) / size)
        self._device, self._seed, self._cache = torch_device(config.device), config.seed, None
        self._rivals = Rivals(data.names)
        if hardening and "adversarial" in hardening.kinds:
            generator = hardening.augmenter.generator
            if generator.arch == "layers":  # another has no gradient here, and is only searched
                path = generator.painter.path
                self._cache = EncodedSignCache(data.crops, path, hardening.jobs, self._device)

    def batches(self, rng: Generator) -> Iterator[Batch]:
        sources, half = list[Iterator[_Part]](), 0
        if hardening := self._hardening:
            half, kinds = self.size // 2, list(hardening.kinds)
            adversarial = half // len(kinds) if "adversarial" in kinds else 0
            replayed = math.ceil(adversarial / 32) if self._cache else adversarial
            if replayed:
                kinds.remove("adversarial")
                sources.append(self._replayed(replayed, hardening.augmenter.generator, rng))
            if self._cache and adversarial > replayed:
                sources.append(self._steered(adversarial - replayed, self._cache))
            if half > adversarial:
                sources.append(self._copied(half - adversarial, kinds, hardening.augmenter, rng))
        while True:
            chosen = torch.multinomial(self._odds, self.size - half, replacement=True)
            clean = self._data.images(chosen, self._device), self._data.targets[chosen]
            images, targets = map(torch.cat, zip(clean, *map(next, sources), strict=True))
            if sources:
                order = torch.randperm(self.size)
                images, targets = images[order], targets[order]
            yield (augment(images),), targets

    def _steered(self, size: int, cache: EncodedSignCache) -> Iterator[_Part]:
        """If the cache cannot hold every sign, each epoch draws some."""
        odds = self._odds * torch.tensor([crop.mask is not None for crop in self._data.crops])
        if len(held := odds.nonzero()[:, 0]) <= cache.capacity:
            odds, seed = odds[held], self._seed
        else:
            count = min(cache.capacity, math.ceil(self.steps * size / _COPIES))
            held, odds = torch.multinomial(odds, count, replacement=True), torch.ones(count)
            seed = int(torch.randint(2**31, ()))
        cache.hold(held.tolist(), seed)
        while True:
            slots = torch.multinomial(odds, size * len(_SEARCHES), replacement=True)
            targets, found = self._data.targets[held[slots]], list[Tensor]()
            parts = zip(_SEARCHES, slots.split(size), targets.split(size), strict=True)
            for search, own, truths in parts:
                (signs := cache.take(own)).swap_backdrops()
                rivals, likenesses = self._rivals.draw(truths)
                judge = BatchJudge(signs.images, signs.masks, likenesses)
                given = self._network, signs, truths.to(self._device), rivals.to(self._device)
                worn = pgd(*given, judge.doubts) if search == "pgd" else patched(*given)
                found.append(judge.accepted(worn))
            images = torch.cat(found)
            orders = [torch.randperm(len(images)) for _ in range(_SHOWINGS)]
            for part in torch.cat(orders).split(size):
                yield images[part], targets[part]

    def _replayed(self, size: int, generator: WearGenerator, rng: Generator) -> Iterator[_Part]:
        """What the adaptive search finds against the network as it is, each shown several times."""
        data = self._data
        search = partial(searched, self._network, data.names, generator)
        while True:
            chosen = torch.multinomial(self._odds, size, replacement=True)
            targets, seed = data.targets[chosen], int(rng.integers(2**31))
            pairs = zip(chosen.tolist(), targets.tolist(), strict=True)
            found = [search(data.crops[index], truth, seed) for index, truth in pairs]
            yield from [(as_tensor(found, self._device), targets)] * _REPLAYS

    def _copied(
        self, size: int, kinds: list[Augmentation], augmenter: Augmenter, rng: Generator
    ) -> Iterator[_Part]:
        data, total = self._data, size * _SHUFFLED_BATCHES
        while True:
            chosen = torch.multinomial(self._odds, math.ceil(total / _COPIES), replacement=True)
            copies: list[Pixels] = []
            masks = torch.ones(len(chosen), 1, *data.crops[0].pixels.shape[:2])
            for mask, index in zip(masks, chosen.tolist(), strict=True):
                crop, kind = data.crops[index], rng.choice(kinds)
                copies += augmenter.copies(kind, crop.pixels, crop.sign, rng, _COPIES)
                if kind != "weather" and crop.mask is not None:
                    mask[:] = torch.from_numpy(crop.mask)
            images, masks = as_tensor(copies, self._device), masks.to(self._device)
            for part in torch.randperm(len(copies))[:total].split(size):
                signs = part // _COPIES
                yield with_other_backdrops(images[part], masks[signs]), data.targets[chosen[signs]]
