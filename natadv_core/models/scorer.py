"""What attacks and measures need of a classifier: images in, log-probabilities out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Record, Sample
from natadv_core.models.labels import Classes

TOP = 5


class Scorer(ABC):
    """Anything that gives each class a score for an image: a model, or a whole system."""

    name: str
    device: str
    classes: Classes
    size: tuple[int, int]
    """Of the images that the network sees. A search never works on a smaller copy than that."""

    @abstractmethod
    def score(self, images: Iterable[Pixels]) -> Floats:
        """Log-probabilities, (images, classes), from one batch."""

    def truth(self, sample: Sample) -> int | None:
        return None if sample.label is None else self.classes.index(sample.label)

    def prediction(self, scores: Floats, truth: int | None, top: int = TOP) -> Record:
        """The record's `prediction`, from one row of log-probabilities."""
        ranked = [
            {
                "index": index,
                "label": self.classes.names[index],
                "confidence": round(float(np.exp(scores[index])), 6),
            }
            for index in np.argsort(-scores, kind="stable")[:top].tolist()
        ]
        verdict: Record = {}
        if truth is not None:
            correct = ranked[0]["index"] == truth
            verdict = {"correct": correct, "outcome": "correct" if correct else "misread"}
        origin = {"model": self.name, "device": self.device}
        return ranked[0] | verdict | {"top": ranked} | origin

    def classify(self, sample: Sample, top: int = TOP) -> Sample:
        """Score the image alone, so that its neighbours in a stream cannot sway the result."""
        truth = self.truth(sample)
        (scores,) = self.score([sample.pixels])
        return sample.with_fields({"prediction": self.prediction(scores, truth, top)})
