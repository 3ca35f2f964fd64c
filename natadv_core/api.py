"""natadv from Python. docs/python.md has examples. No other module of this package is public."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image

from natadv_core.arrays import Mask, Pixels
from natadv_core.attacks.attack import Attack
from natadv_core.attacks.chance import by_chance
from natadv_core.attacks.rules import Rules
from natadv_core.attacks.stage import Subject
from natadv_core.check.catalog import CATALOG
from natadv_core.choices import LEGIBLE, Output
from natadv_core.classifiers.classifier import Classifier
from natadv_core.classifiers.function import FunctionScorer, ScoreFunction
from natadv_core.classifiers.scorer import Scorer
from natadv_core.errors import InputError, NatadvError, NoSignError
from natadv_core.files import read_bytes
from natadv_core.masks.masker import Masker
from natadv_core.perturbations.scene import Scene
from natadv_core.perturbations.wear.generator import WearGenerator
from natadv_core.runtime import Runtime
from natadv_core.sample import Record, Sample
from natadv_core.streams.images import mask_of, split_channels, to_mask
from natadv_core.streams.records import from_image

__all__ = ["NatadvError", "NoSignError", "Result", "attack", "load", "perturb"]

Picture: TypeAlias = Pixels | Image.Image | str | os.PathLike[str]

_NOT_KEPT = b"-"  # a Result has no original, and a sample without one would have it encoded


@dataclass(frozen=True)
class Result:
    image: Pixels
    record: Record
    """`attack`, and after a search `prediction`, as the commands write them."""

    @property
    def fooled(self) -> bool:
        return bool(self.record["attack"].get("status") == "fooled")


def load(model: str | os.PathLike[str] = "gtsrb", **spec: object) -> Scorer:
    """An ONNX classifier. Keywords are keys of its spec, and override them."""
    return Classifier.load(os.fspath(model), Runtime(), spec)


def perturb(
    image: Picture,
    kind: str = "wear",
    strength: float | None = None,
    *,
    mask: Mask | None = None,
    seed: int = 0,
) -> Result:
    """A random draw. Kinds and strengths are those of `natadv check`."""
    subject = _subject(as_sample(image, mask), kind, strength, seed)
    draw = by_chance(subject)
    result = subject.result(draw.image, draw.parameters, {"queries": 0})
    return Result(result.pixels.copy(), result.record)


def attack(
    model: ScoreFunction | Scorer,
    image: Picture,
    kind: str = "wear",
    strength: float | None = None,
    *,
    label: int | str | None = None,
    target: int | str | None = None,
    labels: Sequence[str] | None = None,
    output: Output | None = None,
    mask: Mask | None = None,
    budget: int = 450,
    min_legibility: float = LEGIBLE,
    views: int = 0,
    seed: int = 0,
) -> Result:
    """The adaptive search, on a model from `load` or on any function from images to scores."""
    rules = Rules(budget, min_legibility or None, views, None if target is None else str(target))
    rules.require_valid(adaptive=True)
    sample = as_sample(image, mask)
    sample = sample if label is None else sample.with_fields({"label": str(label)})
    subject = _subject(sample, kind, strength, seed)
    if not isinstance(model, Scorer):
        model = FunctionScorer(model, sample.pixels, labels, output)
    elif labels or output:
        raise InputError("labels and output are for a function; give a model's to load")
    result = Attack(model, rules, CATALOG[kind].effort).run(subject).result()
    return Result(result.pixels.copy(), result.record)


def as_sample(image: Picture, mask: Mask | None = None) -> Sample:
    if isinstance(image, str | os.PathLike):
        sample = from_image(read_bytes(Path(image)))
    elif isinstance(image, Image.Image):
        pixels, alpha = split_channels(image)
        sample = Sample(pixels, alpha=alpha)
    elif isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,):
        sample = Sample(np.ascontiguousarray(image))
    else:
        raise InputError("an image must be a path, a PIL image, or uint8 RGB of (height, width, 3)")
    if mask is None:
        return sample
    if (values := np.asarray(mask)).dtype.kind in "iu" and values.ndim == 2 and values.max() < 256:
        return replace(sample, mask=mask_of(np.dstack([values.astype(np.uint8)] * 3)))
    return replace(sample, mask=to_mask(values))


@lru_cache(maxsize=8)
def networks(process: int) -> tuple[Masker, WearGenerator]:
    """Per process, and on one CPU thread: a forked worker can share neither threads nor CUDA."""
    return Masker(Runtime("cpu", threads=1)), WearGenerator(Runtime("cpu", threads=1))


def _subject(sample: Sample, kind: str, strength: float | None, seed: int) -> Subject:
    if kind not in CATALOG:
        raise InputError(f"{kind!r} is no perturbation; choose from {', '.join(CATALOG)}")
    entry, (masker, generator) = CATALOG[kind], networks(os.getpid())
    strength, (low, high) = entry.strengths[1] if strength is None else strength, entry.limits
    if not (low if kind == "leaves" else 0) <= strength <= high:
        raise InputError(f"{kind} takes a strength from {low} to {high}, not {strength}")
    sample, scene = (
        (sample, Scene.whole(sample.pixels)) if entry.whole_image else masker.scene(sample)
    )
    sample = replace(sample, original=_NOT_KEPT)
    return Subject(sample, scene, entry.build(strength, generator), seed)
