"""Loading a model of any kind: a classifier, a detector, or a detector and then a classifier."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from natadv_core.errors import InputError
from natadv_core.models.classifier import Classifier
from natadv_core.models.detection.decoders import has_boxes
from natadv_core.models.detection.detector import Detector, Thresholds
from natadv_core.models.detection.network import DetectorNetwork
from natadv_core.models.graph import model_path
from natadv_core.models.scorer import Scorer
from natadv_core.models.spec import Spec
from natadv_core.models.stated import spec_of
from natadv_core.runtime.session import Runtime, Session


def load_model(
    model: str,
    runtime: Runtime,
    flags: Mapping[str, Any] = {},
    then: str | None = None,
    thresholds: Thresholds | None = None,
    loaded: Callable[[Path, Spec], None] = lambda *_: None,
) -> Scorer:
    """`model` is an ONNX file or a bundled name. `flags` override keys of its spec.

    `loaded` is told of each file that has loaded, and its spec.
    """

    def load(
        given: str, flags: Mapping[str, Any], make: Callable[[Session, Spec], Scorer]
    ) -> Scorer:
        session = Session(model_path(given), runtime)
        scorer = make(session, spec := spec_of(session, flags))
        loaded(session.path, spec)
        return scorer

    reader = None if then is None else load(then, {}, Classifier)
    return load(model, flags, partial(as_scorer, reader=reader, thresholds=thresholds))


def as_scorer(
    session: Session, spec: Spec, reader: Scorer | None, thresholds: Thresholds | None
) -> Scorer:
    if not is_detector(session, spec.fit, spec.output_name):
        if reader or thresholds:
            raise InputError(
                f"{session.path} is a classifier; `then=`, `confidence=` and `iou=` need a detector"
            )
        return Classifier(session, spec)
    network = DetectorNetwork(session, spec)
    detector = Detector(
        network,
        (spec.labels or range(network.count))[: network.count],
        thresholds or Thresholds(),
        reader,
    )
    detector.name, detector.device = session.path.stem, session.device
    return detector


def is_detector(session: Session, fit: object, output_name: object) -> bool:
    """A classifier's spec may pick its scores out of outputs that look like a detector's."""
    return fit is not None or (output_name is None and has_boxes(session.outputs))
