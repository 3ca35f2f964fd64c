"""An ONNX classifier."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.choices import Output
from natadv_core.errors import naming
from natadv_core.models.graph import Graph, model_path, named_as_scores
from natadv_core.models.labels import Classes
from natadv_core.models.outputs import (
    from_0_to_1,
    log_probabilities,
    probe_images,
    probed_kind,
    require_repeatable,
    require_usable,
)
from natadv_core.models.preprocess import Preprocessor
from natadv_core.models.scorer import Scorer
from natadv_core.models.spec import Spec
from natadv_core.models.stated import spec_of
from natadv_core.runtime.session import Runtime, Session


class Classifier(Scorer):
    """An ONNX graph with its preprocessing and class names."""

    def __init__(self, session: Session, spec: Spec) -> None:
        self.path, self.name, self.device = session.path, session.path.stem, session.device
        with naming(self.path):
            self._graph = Graph(
                session, spec.layout, spec.output_name or named_as_scores(session.outputs)
            )
            self.prepare = Preprocessor(spec, self._graph.form)
            self._probes = self.prepare.tensor([*map(self.prepare.shrink, probe_images())])
            noise = self._graph.scores(self._probes[:1])
            self._output = self._settle_output(noise, spec.output)
            self.classes = Classes(noise.shape[1], spec.labels)
        self.size = self.prepare.size

    @classmethod
    def load(cls, model: str, runtime: Runtime, flags: Mapping[str, Any] = {}) -> Classifier:
        """`model` is an ONNX file or a bundled name; `flags` override keys of its spec."""
        session = Session(model_path(model), runtime)
        return cls(session, spec_of(session, flags))

    def _settle_output(self, noise: Floats, stated: Output | None) -> Output:
        """The kind of the scores, from the graph and fixed images. It may replace the graph."""
        plain_logits = noise.min() < 0 < noise.max() and (noise != noise.round()).any()
        if not plain_logits and (found := self._graph.unrounded()):
            graph, is_logits = found
            if _same_ranking(noise[0], unrounded := graph.scores(self._probes[:1])[0]):
                self._graph, noise, stated = graph, unrounded[None], "logits" if is_logits else None
        require_repeatable(noise, self._graph.scores(self._probes[:1]), "it")
        if stated is None and from_0_to_1(noise).all():
            return probed_kind(self._graph.scores, self._probes)
        return stated or "logits"

    def score(self, images: Iterable[Pixels]) -> Floats:
        shrunk = [self.prepare.shrink(image) for image in images]
        if not shrunk:
            return np.empty((0, len(self.classes.names)))
        scores = self._graph.scores(self.prepare.tensor(shrunk))
        require_usable(scores, self._output, self.path)
        return log_probabilities(scores, self._output)


def _same_ranking(given: Floats, unrounded: Floats) -> bool:
    """A step that turns the order round, such as one less a probability, would break it."""
    return bool((np.diff(given[np.lexsort((given, unrounded))]) >= 0).all())
