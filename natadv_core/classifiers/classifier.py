"""An ONNX classifier."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.classifiers.graph import Graph, model_path
from natadv_core.classifiers.labels import Classes
from natadv_core.classifiers.preprocess import Preprocessor
from natadv_core.classifiers.scorer import Scorer
from natadv_core.classifiers.spec import Spec, resolve_spec
from natadv_core.errors import InputError
from natadv_core.runtime import Runtime, Session


class Classifier(Scorer):
    def __init__(self, session: Session, spec: Spec) -> None:
        self.path, self.name, self.device = session.path, session.path.stem, session.device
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
        shrunk = [self._prepare.shrink(image) for image in images]
        if not shrunk:
            return np.empty((0, len(self.classes.names)))
        return self._normalised(self._graph.scores(self._prepare.tensor(shrunk)), self.path)
