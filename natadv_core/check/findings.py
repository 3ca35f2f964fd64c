"""What evaluating one sign yields. Classes and models are given by their index."""

import io
from typing import Literal

import numpy as np
from msgspec import Struct

from natadv_core.arrays import Floats

type Finder = Literal["draw", "search", "targeted search", "unaware search"]


class Prediction(Struct, frozen=True):
    """The class that a model gives for an image."""

    index: int
    confidence: float


class FailingImage(Struct, frozen=True):
    """A perturbed image that some model misreads. Its seed and parameters render it again."""

    attack: str
    strength: float
    """The test's."""
    applied: float
    """The image's own, which may be less."""
    found_by: Finder
    seed: int
    parameters: bytes
    legibility: float
    ssim: float
    misreadings: dict[int, Prediction]
    """By model, for those that misread it."""
    searched: int | None = None
    """The model that the search was aimed at."""
    target: str | None = None
    """The class that it aimed for, as a label."""
    queries: int = 0
    least: float | None = None
    """For searched wear, the least alpha at which the same pattern was seen to fool."""
    doubts: dict[int, Prediction] = {}
    """Like `misreadings`, where a person might well agree with the model. These are no failures."""
    searched_at: float | None = None
    """The strength that the search was allowed. What it found may fit a milder test."""


class DrawSummary(Struct, frozen=True):
    """The random draws of one test, which all models share."""

    attack: str
    strength: float
    applied: float
    """The mean strength."""
    illegible: int
    """How many came out illegible at the first try."""
    ssim: float


class Findings(Struct, frozen=True):
    """All that is known of one sign. The first five lists run over the models."""

    truths: list[int]
    clean: list[Prediction]
    already_wrong: list[bool]
    saturated: list[bool]
    """Whether the clean scores were all 0 but one, and so gave a search nothing to follow."""
    queries: list[int]
    draws: list[DrawSummary]
    """A test that could not run, for want of a mask, is absent."""
    failures: list[FailingImage]


def packed(parameters: Floats) -> bytes:
    np.save(file := io.BytesIO(), parameters)
    return file.getvalue()


def unpacked(parameters: bytes) -> Floats:
    return np.asarray(np.load(io.BytesIO(parameters)))
