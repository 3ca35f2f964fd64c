"""natadv from Python. docs/python.md has examples. No other module of this package is public."""

import os
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from natadv_core.arrays import Mask, Pixels
from natadv_core.attacks.constraints import Constraints
from natadv_core.attacks.random_draw import random_draw
from natadv_core.attacks.runner import Runner, adaptive_attack
from natadv_core.choices import LEGIBLE, Output
from natadv_core.data.annotation import to_box
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import InputError, NatadvError, NoSignError, require_within
from natadv_core.imaging.codecs import mask_of, split_channels, to_mask
from natadv_core.io.files import read_bytes
from natadv_core.io.records import from_image
from natadv_core.legibility.measure import Legibility
from natadv_core.masks.masker import Masker
from natadv_core.models.detection.detector import Detector, Thresholds
from natadv_core.models.function import ScoreFunction, from_function
from natadv_core.models.loading import load_model
from natadv_core.models.scorer import Scorer
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.registry import GROUPS, REGISTRY
from natadv_core.runtime.session import HOST, Runtime

__all__ = ["NatadvError", "NoSignError", "Result", "attack", "detect", "load", "perturb"]

type Picture = Pixels | Image.Image | str | os.PathLike[str]


class Result:
    """A perturbed image, and what is known of it."""

    def __init__(self, image: Pixels, record: Record | Callable[[], Record]) -> None:
        self.image, self._record = image, record

    @property
    def record(self) -> Record:
        """`attack`, and after a search `prediction`, as the commands write them.

        A random draw's is measured when it is first read, since that can cost more than the draw.
        """
        if callable(self._record):
            self._record = self._record()
        return self._record

    def __reduce__(self) -> tuple[type[Result], tuple[Pixels, Record]]:
        return Result, (self.image, self.record)

    def __repr__(self) -> str:
        return f"Result(image of {self.image.shape}, record={self.record})"

    @property
    def fooled(self) -> bool:
        return bool(self.record["attack"].get("status") == "fooled")


def load(
    model: str | os.PathLike[str] = "gtsrb",
    *,
    then: str | os.PathLike[str] | None = None,
    confidence: float | None = None,
    iou: float | None = None,
    **spec: object,
) -> Scorer:
    """An ONNX classifier or detector. Other keywords are keys of its spec, and override them."""
    reader = None if then is None else os.fspath(then)
    return load_model(os.fspath(model), Runtime(), spec, reader, Thresholds.given(confidence, iou))


def detect(model: Scorer, image: Picture) -> list[Record]:
    """What a detector from `load` finds, as `natadv detect` lists it."""
    if not isinstance(model, Detector):
        raise InputError(f"{model.name} is a classifier; load a detector")
    return model.records(model.detect(as_sample(image).pixels))


def perturb(
    image: Picture,
    kind: str = "wear",
    strength: float | None = None,
    *,
    mask: Mask | None = None,
    box: Sequence[float] | None = None,
    seed: int = 0,
) -> Result:
    """A random draw. Kinds and strengths are those of `natadv check`."""
    runner, given = _runner(kind, strength, Legibility(None), seed), as_sample(image, mask, box)
    # The record is made from copies, since the caller may change either image before reading it.
    sample = replace(given, pixels=given.pixels.copy(), mask=copy(given.mask))
    draw = random_draw(instance := runner.instance(sample.forgetting_original()))
    lean = replace(draw, instance=replace(instance))  # without the painter, which is large
    return Result(instance.sample.pasted(draw.image).copy(), lambda: lean.result().record)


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
    box: Sequence[float] | None = None,
    budget: int | None = None,
    min_legibility: float = LEGIBLE,
    judge: bool | None = None,
    views: int = 0,
    seed: int = 0,
) -> Result:
    """The adaptive search, on a model from `load` or on any function from images to scores."""
    aim = None if target is None else str(target)
    constraints = Constraints.given(budget, views, aim, judge, min_legibility)
    sample, runner = (
        as_sample(image, mask, box),
        _runner(kind, strength, Legibility(min_legibility), seed),
    )
    sample = sample if label is None else sample.with_fields({"label": str(label)})
    if not isinstance(model, Scorer):
        model = from_function(model, sample, labels, output, Thresholds())
    elif labels or output:
        raise InputError("labels and output are for a function; give a model's to load")
    search = adaptive_attack(runner.perturbation.name, model, constraints)
    result = next(replace(runner, attack=search)(sample.forgetting_original())).result()
    return Result(result.pixels.copy(), result.record)


def as_sample(
    image: Picture, mask: Mask | None = None, box: Sequence[float] | None = None
) -> Sample:
    if isinstance(image, str | os.PathLike):
        sample = from_image(read_bytes(Path(image)))
    elif isinstance(image, Image.Image):
        pixels, alpha = split_channels(image)
        sample = Sample(pixels, alpha=alpha)
    elif isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,):
        sample = Sample(np.ascontiguousarray(image))
    else:
        raise InputError("an image must be a path, a PIL image, or uint8 RGB of (height, width, 3)")
    sample = sample if box is None else sample.with_fields({"box": list(to_box(box))})
    if mask is None:
        return sample
    if (values := np.asarray(mask)).dtype.kind in "iu" and values.ndim == 2 and values.max() < 256:
        return replace(sample, mask=mask_of(np.dstack([values.astype(np.uint8)] * 3)))
    return replace(sample, mask=to_mask(values))


@lru_cache(maxsize=8)
def networks(process: int) -> tuple[Masker, WearGenerator]:
    """Per process, and on one CPU thread: a forked worker can share neither threads nor CUDA."""
    return Masker(), WearGenerator(HOST)


def _runner(name: str, strength: float | None, legibility: Legibility, seed: int) -> Runner:
    name = GROUPS[name][0] if len(GROUPS.get(name, ())) == 1 else name
    if name not in REGISTRY:
        raise InputError(f"{name!r} is no perturbation; choose from {', '.join(REGISTRY)}")
    kind, (masker, generator) = REGISTRY[name], networks(os.getpid())
    strength = kind.strengths[1] if strength is None else strength
    require_within(f"the strength of {name}", strength, *kind.limits)
    return Runner(kind.build(strength, generator), masker, legibility, seed)
