"""Perturbed copies of a sign, to train on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.published.wear import style_step
from natadv_core.choices import MAX_ALPHA, MAX_SEVERITY, Augmentation
from natadv_core.data.sign_image import Patch, SignImage
from natadv_core.errors import InputError
from natadv_core.legibility.measure import Legibility
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.base import SearchSpace
from natadv_core.perturbations.registry import GROUPS, REGISTRY

type Margins = Callable[[Sequence[Pixels]], Floats]
"""The true class's lead in each image, by the model in training."""

_LENIENT = Legibility(0.4)  # under that, the label itself is in doubt
_LARGEST_LEAF = 0.3
_PAST_CHECK = 1.5  # the largest cover, over the largest that `check` tests
_ROUNDS, _CANDIDATES = 3, 12
_COVERS = {"sticker": 0.5, "graffiti": 0.2, "snowcap": 0.1, "foliage": 0.1, "mud": 0.1}
"""The odds of each under `cover`. Stickers and graffiti are what real signs mostly have."""


@dataclass(frozen=True)
class Augmenter:
    """Makes perturbed copies for every trainer, and for the torchvision transform."""

    generator: WearGenerator
    legibility: Legibility = _LENIENT
    shared_styles: int = 0
    """With it, all signs share so many styles of wear. Textures and alpha still differ."""

    def copies(
        self,
        kind: Augmentation,
        pixels: Pixels,
        sign: SignImage | None,
        rng: Generator,
        count: int,
        margins: Margins | None = None,
    ) -> list[Pixels]:
        """`count` of them. Where the perturbation has no sign or no room, they are clean."""
        made: list[Pixels] = []
        if kind == "weather":
            made = [self._weathered(SignImage.whole(pixels), rng) for _ in range(count)]
        elif sign is not None and kind == "leaves":
            made = self._under_leaves(sign, rng, count)
        elif sign is not None and kind in ("cover", *_COVERS):
            name = rng.choice(list(_COVERS), p=list(_COVERS.values())) if kind == "cover" else kind
            made = self._covered(name, sign, rng, count)
        elif sign is not None:
            made = self._worn(sign, rng, count, margins if kind == "adversarial" else None)
        return [*made, *[pixels] * count][:count]

    def _weathered(self, sign: SignImage, rng: Generator) -> Pixels:
        severity = int(rng.integers(MAX_SEVERITY)) + 1
        weather = REGISTRY[rng.choice(GROUPS["weather"])].build(severity)
        (patch,) = weather.painter(sign, rng)(weather.space(sign).draw(rng)[None])
        return sign.with_patch(patch)

    def _under_leaves(self, sign: SignImage, rng: Generator, count: int) -> list[Pixels]:
        leaves = REGISTRY["leaves"].build(_LARGEST_LEAF)
        try:
            rows = leaves.space(sign).start(rng, 2 * count)
        except InputError:
            return []
        return self._legible(sign, leaves.painter(sign, rng)(rows), count)

    def _covered(self, name: str, sign: SignImage, rng: Generator, count: int) -> list[Pixels]:
        """Half lie as chance has it, and half anywhere, as a search would put them."""
        cover = REGISTRY[name].build(_PAST_CHECK * max(REGISTRY[name].strengths))
        space = cover.space(sign)
        rows = [
            space.weaken(space.draw(rng) if rng.random() < 0.5 else row, rng.uniform(0.15, 1))
            for row in space.start(rng, 2 * count)
        ]
        return self._legible(sign, cover.painter(sign, rng)(np.array(rows)), count)

    def _legible(self, sign: SignImage, patches: Iterable[Patch], count: int) -> list[Pixels]:
        """The first `count` that pass. The rest are never painted."""
        score, images = self.legibility.of(sign), map(sign.with_patch, patches)
        return list(islice((x for x in images if self.legibility.passes(score(x))), count))

    def _worn(
        self, sign: SignImage, rng: Generator, count: int, margins: Margins | None
    ) -> list[Pixels]:
        """Random styles. With `margins`, the worst is bred for some rounds, and the worst kept."""
        wear = REGISTRY["wear"].build(MAX_ALPHA, self.generator)
        painter, space, score = wear.painter(sign, rng), wear.space(sign), self.legibility.of(sign)

        def legible(rows: list[Floats]) -> list[tuple[Floats, Pixels]]:
            images = map(sign.with_patch, painter(np.array(rows, np.float32)))
            pairs = zip(rows, images, strict=True)
            return [(row, image) for row, image in pairs if self.legibility.passes(score(image))]

        rows = [self._any_style(space, rng) for _ in range(_CANDIDATES if margins else count)]
        if margins is None:
            kept = legible(rows)
            if again := [self._any_style(space, rng) for _ in range(count - len(kept))]:
                kept += legible(again)
            return [image for _, image in kept]
        tried: list[tuple[float, Floats, Pixels]] = []
        for _ in range(_ROUNDS):
            if fresh := legible(rows):
                leads = margins([image for _, image in fresh]).tolist()
                tried += [(lead, *pair) for lead, pair in zip(leads, fresh, strict=True)]
                tried.sort(key=lambda entry: entry[0])
                rows = [
                    _bred(tried[n % min(3, len(tried))][1], space, rng) for n in range(_CANDIDATES)
                ]
        return [image for _, _, image in tried[: 2 * count : 2]]

    def _any_style(self, space: SearchSpace, rng: Generator) -> Floats:
        if self.shared_styles:
            row, least = _shared_style(self.generator, int(rng.integers(self.shared_styles)))
        else:
            row, least = _new_style(space, rng)
        return space.weaken(row, rng.uniform(least, 1))


def _new_style(space: SearchSpace, rng: Generator) -> tuple[Floats, float]:
    """A row, and the least share of it to apply.

    A third are as the generator draws them. The rest are what the two searches come to.
    """
    if (origin := rng.integers(3)) == 0:
        return space.draw(rng), 0.15
    row = space.draw(rng) if origin == 1 else space.start(rng, 1)[0]
    for _ in range(rng.integers(1, 6)):
        row = _jittered(row, rng) if origin == 1 else _dabbed(row, space, rng)
    return row, 0.5


@cache
def _shared_style(generator: WearGenerator, number: int) -> tuple[Floats, float]:
    """Its patches lie where a round sign would get them."""
    disc = np.hypot(*np.ogrid[-16:17, -16:17]) <= 16
    sign = SignImage(np.zeros((*disc.shape, 3), np.uint8), disc)
    space = REGISTRY["wear"].build(MAX_ALPHA, generator).space(sign)
    return _new_style(space, np.random.default_rng(number))


def _bred(row: Floats, space: SearchSpace, rng: Generator) -> Floats:
    return _jittered(row, rng) if rng.random() < 0.5 else _dabbed(row, space, rng)


def _jittered(row: Floats, rng: Generator) -> Floats:
    """A step of Algorithm 1."""
    spread = rng.uniform(0.3, MAX_ALPHA) * (2 * rng.random(len(row) - 1, np.float32) - 1)
    return np.concatenate([row[:1], style_step(row[1:], spread)], dtype=np.float32)


def _dabbed(row: Floats, space: SearchSpace, rng: Generator) -> Floats:
    """Two moves of the adaptive search."""
    return np.asarray(space.vary(space.vary(row, rng, 1)[0], rng, 1)[0])
