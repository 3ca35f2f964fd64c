"""What attacks and measures need of a classifier: images in, log-probabilities out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.choices import Output
from natadv_core.classifiers.graph import log_probabilities, output_kind
from natadv_core.classifiers.labels import Classes
from natadv_core.errors import InputError
from natadv_core.sample import Record, Sample

TOP = 5


class Scorer(ABC):
    name: str
    device: str
    classes: Classes
    size: tuple[int, int]
    """Of the images that the network sees. A search never works on a smaller copy than that."""
    signs_at_once: int | None = None
    """How many searches it takes to fill the device, where they share batches."""
    _output: Output | None = None

    @abstractmethod
    def score(self, images: Iterable[Pixels]) -> Floats:
        """Log-probabilities, (images, classes), from one batch."""

    def _normalised(self, scores: Floats, origin: object) -> Floats:
        """The kind of output is decided once, on the first scores."""
        if not np.isfinite(scores.max(axis=1)).all():
            raise InputError(
                f"{origin} gave NaN or infinite scores; check its range, mean and std, "
                "and its weights"
            )
        self._output = self._output or output_kind(scores)
        if self._output == "probabilities" and scores.min() < -1e-4:
            raise InputError(f"{origin} gave negative probabilities; set its output to logits")
        return log_probabilities(scores, self._output)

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
        verdict = {} if truth is None else {"correct": ranked[0]["index"] == truth}
        origin = {"model": self.name, "device": self.device}
        return ranked[0] | verdict | {"top": ranked} | origin

    def classify(self, sample: Sample, top: int = TOP) -> Sample:
        """Score the image alone, so that its neighbours in a stream cannot sway the result."""
        truth = self.truth(sample)
        (scores,) = self.score([sample.pixels])
        return sample.with_fields({"prediction": self.prediction(scores, truth, top)})
