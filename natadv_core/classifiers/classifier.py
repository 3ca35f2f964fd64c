"""A classifier: images in, log-probabilities out."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.classifiers.graph import Graph, log_probabilities, model_path, output_kind
from natadv_core.classifiers.labels import Classes
from natadv_core.classifiers.preprocess import Preprocessor
from natadv_core.classifiers.spec import Spec, resolve_spec
from natadv_core.errors import InputError
from natadv_core.runtime import Runtime, Session
from natadv_core.sample import Record, Sample

TOP = 5


class Classifier:
    def __init__(self, session: Session, spec: Spec) -> None:
        self.path, self.device = session.path, session.device
        self._output = spec.output
        try:
            self._graph = Graph(session, spec.layout, spec.output_name)
            self._prepare = Preprocessor(spec, self._graph.form)
            self.classes = Classes(self._graph.declared_width() or self._width(), spec.labels)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        self.size = self._prepare.size

    @classmethod
    def load(cls, model: str, runtime: Runtime, flags: Mapping[str, Any] = {}) -> "Classifier":
        """`model` is an ONNX file or a bundled name; `flags` override keys of its spec."""
        session = Session(model_path(model), runtime)
        return cls(session, resolve_spec(session.path, session.metadata, flags))

    def _width(self) -> int:
        grey = np.full((*self._prepare.size, 3), 128, np.uint8)
        return int(self._graph.scores(self._prepare.tensor([grey])).shape[1])

    def score(self, images: Iterable[Pixels]) -> Floats:
        """Log-probabilities, (images, classes), from one batch."""
        shrunk = [self._prepare.shrink(image) for image in images]
        if not shrunk:
            return np.empty((0, len(self.classes.names)))
        scores = self._graph.scores(self._prepare.tensor(shrunk))
        if not np.isfinite(scores.max(axis=1)).all():
            raise InputError(
                f"{self.path} gave NaN or infinite scores; check its range, mean and std, "
                "and its weights"
            )
        self._output = self._output or output_kind(scores)
        if self._output == "probabilities" and scores.min() < -1e-4:
            raise InputError(f"{self.path} gave negative probabilities; set its output to logits")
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
        origin = {"model": self.path.stem, "device": self.device}
        return ranked[0] | verdict | {"top": ranked} | origin

    def classify(self, sample: Sample, top: int = TOP) -> Sample:
        """Score the image alone, so that its neighbours in a stream cannot sway the result."""
        truth = self.truth(sample)
        (scores,) = self.score([sample.pixels])
        return sample.with_fields({"prediction": self.prediction(scores, truth, top)})
