"""What attacks and measures need of a classifier: images in, log-probabilities out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Literal

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Record, Sample
from natadv_core.imaging.resize import resized
from natadv_core.models.labels import Classes

TOP = 5


class Scorer(ABC):
    """Anything that gives each class a score for an image: a model, or a whole system."""

    name: str
    device: str
    classes: Classes
    size: tuple[int, int]
    """Of the images that the network sees. A search never works on a smaller copy than that."""

    missed: int | None = None
    """For a model that can find nothing, the index of the extra class that stands for that."""
    batch = 1
    """How many images `estimate` takes at the cost of one."""

    @abstractmethod
    def score(self, images: Iterable[Pixels]) -> Floats:
        """Log-probabilities, (images, classes), from one batch."""

    def estimate(self, images: Iterable[Pixels]) -> Floats:
        """Scores that may be a little off. They steer a search, and never decide a verdict."""
        return self.score(images)

    def score_views(self, images: Iterable[Pixels]) -> Floats:
        """The scores of a sign seen from further away, and so smaller."""
        return self.score(images)

    def within(self, sample: Sample, *, whole_frame: bool) -> Scorer:
        """The scorer of changed copies of the sign's window, or else of its whole frame."""
        return _Windowed(self, sample) if whole_frame and sample.window else self

    def confidence(self, score: float) -> float:
        return float(np.exp(score))

    def outcome(self, truth: int, read: int) -> Literal["correct", "misread", "missed"]:
        return "correct" if read == truth else "missed" if read == self.missed else "misread"

    def truth(self, sample: Sample) -> int | None:
        return None if sample.label is None else self.classes.index(sample.label)

    def prediction(self, scores: Floats, truth: int | None, top: int = TOP) -> Record:
        """The record's `prediction`, from one row of log-probabilities."""
        ranked = [
            {
                "index": index,
                "label": self.classes.names[index],
                "confidence": round(self.confidence(scores[index]), 6),
            }
            for index in np.argsort(-scores, kind="stable")[:top].tolist()
        ]
        verdict: Record = {}
        if truth is not None:
            outcome = self.outcome(truth, ranked[0]["index"])
            verdict = {"correct": outcome == "correct", "outcome": outcome}
        first = ranked[0]
        if first["index"] == self.missed:
            first = {"index": None, "label": None, "confidence": None}
        ranked = [own for own in ranked if own["index"] != self.missed]
        origin = {"model": self.name, "device": self.device}
        return first | verdict | {"top": ranked} | origin

    def classify(self, sample: Sample, top: int = TOP) -> Sample:
        """Score the image alone, so that its neighbours in a stream cannot sway the result."""
        truth = self.truth(sample)
        (scores,) = self.within(sample, whole_frame=True).score([sample.pixels])
        return sample.with_fields({"prediction": self.prediction(scores, truth, top)})


class Wrapper(Scorer):
    """The base of a scorer that stands in front of another, and has its name and classes."""

    def __init__(self, inner: Scorer) -> None:
        self.inner, self.name, self.device = inner, inner.name, inner.device
        self.classes, self.size, self.missed = inner.classes, inner.size, inner.missed

    def confidence(self, score: float) -> float:
        return self.inner.confidence(score)


class _Windowed(Wrapper):
    """A classifier on whole frames, of which it sees the sign's window."""

    def __init__(self, classifier: Scorer, sample: Sample) -> None:
        super().__init__(classifier)
        self._sample, self.size = sample, (sample.pixels.shape[0], sample.pixels.shape[1])

    def score(self, images: Iterable[Pixels]) -> Floats:
        size, window = self.size[::-1], self._sample.window or ...
        return self.inner.score(resized(image, size)[window] for image in images)
