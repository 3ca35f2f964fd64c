"""An ONNX graph seen as a function from an image tensor to rows of scores."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from natadv_core.arrays import Floats
from natadv_core.choices import Layout, Output
from natadv_core.classifiers.preprocess import InputFormat
from natadv_core.errors import InputError
from natadv_core.runtime import Port, Resident, Session, bundled

BUNDLED = ("gtsrb", "gtsrb-robust")
_LEAST_PROBABILITY = 1e-46  # under float32's smallest, so that zero ranks below all others


def model_path(model: str) -> Path:
    return bundled(model) if model in BUNDLED else Path(model)


class Graph:
    def __init__(self, session: Session, layout: Layout | None, output_name: str | None) -> None:
        self._session = session
        self.form = InputFormat.read(session.inputs, layout)
        self._output = _score_output(session.outputs, output_name)

    def declared_width(self) -> int | None:
        shape = self._output.shape
        return shape[1] if len(shape) == 2 else None

    def scores(self, tensor: NDArray[Any]) -> Floats:
        """(images, classes). A fixed batch is filled by repeating images."""
        step = self.form.batch or len(tensor)
        rows = []
        for start in range(0, len(tensor), step):
            part = tensor[start : start + step]
            full = part if len(part) == step else np.resize(part, (step, *part.shape[1:]))
            (raw,) = self._session.run({self._session.inputs[0].name: full}, [self._output.name])
            rows.append(self._rows(raw, step)[: len(part)])
        return np.concatenate(rows)

    def resident_scores(self, batch: Resident) -> Floats:
        feeds = {self._session.inputs[0].name: batch}
        (raw,) = self._session.run_bound(feeds, fetch=[self._output.name])
        return self._rows(raw, batch.shape[0])

    def _rows(self, raw: NDArray[Any], count: int) -> Floats:
        if raw.size < 2 * count or raw.size not in [count * axis for axis in raw.shape]:
            raise InputError(
                f"{self._session.path} gives {list(raw.shape)} for {count} image(s); "
                "natadv needs one score per class, for two classes or more"
            )
        return raw.reshape(count, -1).astype(np.float64)


def _score_output(outputs: list[Port], name: str | None) -> Port:
    names = ", ".join(port.name for port in outputs)
    if name is not None:
        outputs = [port for port in outputs if port.name == name]
        if not outputs:
            raise InputError(f"it has no output {name!r}; set --output-name to one of {names}")
    labels_only = ("tensor(int64)", "tensor(int32)", "tensor(string)", "tensor(bool)")
    scored = [p for p in outputs if p.type.startswith("tensor") and p.type not in labels_only]
    if not scored:
        raise InputError("it gives a label but no scores; export it without the final ArgMax")
    if len(scored) > 1:
        raise InputError(f"it has several outputs; set --output-name to one of {names}")
    return scored[0]


def output_kind(scores: Floats) -> Output:
    """Tell the three kinds apart by what they sum to. The slack allows for fp16."""
    if scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=5e-3):
        return "probabilities"
    if scores.max() <= 0 and np.allclose(np.exp(scores).sum(axis=1), 1, atol=5e-3):
        return "log-probabilities"
    return "logits"


def log_probabilities(scores: Floats, kind: Output) -> Floats:
    if kind == "probabilities":
        scores = np.log(np.maximum(scores, _LEAST_PROBABILITY))
    shifted = scores - scores.max(axis=1, keepdims=True)
    shifted[shifted < -1e30] = np.log(_LEAST_PROBABILITY)  # a log of zero, or a masked class
    result: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return result
