"""An ONNX graph seen as a function from an image tensor to rows of scores."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from natadv_core.arrays import Floats
from natadv_core.choices import Layout
from natadv_core.errors import InputError
from natadv_core.models.preprocess import InputFormat
from natadv_core.runtime.session import Port, Session
from natadv_core.runtime.weights import bundled

BUNDLED = ("gtsrb", "gtsrb-robust")
_CUDA_BATCH = 16


def model_path(model: str) -> Path:
    return bundled(model) if model in BUNDLED else Path(model)


class Graph:
    """A session, with the input that takes images and the output that has scores."""

    def __init__(self, session: Session, layout: Layout | None, output_name: str | None) -> None:
        self._session = session
        self._batched: Session | None = None
        self.form = InputFormat.read(session.inputs, layout)
        self._outputs = [_score_output(session.outputs, output_name).name]

    def unrounded(self) -> tuple["Graph", bool] | None:
        """This graph with scores from before its softmax or rounding, and whether they are logits.

        None if it has no such step.
        """
        from natadv_core.models.unrounded import OUTPUT, with_unrounded_output

        path, runtime = self._session.path, self._session.runtime
        if (found := with_unrounded_output(path, self._outputs[0])) is None:
            return None
        graph = Graph(Session(path, runtime, graph=found.model), self.form.layout, self._outputs[0])
        graph._outputs.append(OUTPUT)
        return graph, found.is_logits

    def scores(self, tensor: NDArray[Any]) -> Floats:
        """(images, classes). A batch of a fixed size is filled by repeating images."""
        session, size, step = self._batching(len(tensor))
        rows = []
        for start in range(0, len(tensor), step):
            part = tensor[start : start + step]
            full = part if len(part) == size else np.resize(part, (size, *part.shape[1:]))
            outputs = session.run({session.inputs[0].name: full}, self._outputs)
            rows.append(self._merged(outputs, size)[: len(part)])
        return np.concatenate(rows)

    def _batching(self, count: int) -> tuple[Session, int, int]:
        """The session, the size of its batches, and how many different images each holds."""
        fixed = self.form.batch
        if count == 1 or fixed == 1 or self._session.operators.mixes_batch:
            return self._session, fixed or 1, 1
        if fixed or self._session.reopen is None:
            return self._session, fixed or count, fixed or count
        # cuDNN plans for one shape at a time, so single images and batches each keep a session.
        self._batched = self._batched or self._session.reopen()
        return self._batched, _CUDA_BATCH, _CUDA_BATCH

    def _merged(self, outputs: list[NDArray[Any]], count: int) -> Floats:
        """Unrounded scores if there are any, but always led by the class that the model gives."""
        given, *unrounded = (self._rows(output, count) for output in outputs)
        if not unrounded or unrounded[0].shape != given.shape:
            return given
        scores, read = unrounded[0], given.argmax(axis=1)
        for row in np.flatnonzero(scores.argmax(axis=1) != read):  # rounding made a tie
            scores[row, read[row]] = scores[row].max() + 1e-6 * (1 + abs(scores[row].max()))
        return scores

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
            raise InputError(f"it has no output {name!r}; set `output_name=` to one of {names}")
    labels_only = ("tensor(int64)", "tensor(int32)", "tensor(string)", "tensor(bool)")
    scored = [p for p in outputs if p.type.startswith("tensor") and p.type not in labels_only]
    if not scored:
        raise InputError("it gives a label but no scores; export it without the final ArgMax")
    if len(scored) > 1:
        raise InputError(f"it has several outputs; set `output_name=` to one of {names}")
    return scored[0]
