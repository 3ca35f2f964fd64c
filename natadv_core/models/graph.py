"""An ONNX graph seen as a function from an image tensor to rows of scores."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from natadv_core.arrays import Floats
from natadv_core.choices import Layout
from natadv_core.errors import InputError, RunError, is_out_of_memory
from natadv_core.models.preprocess import InputFormat, shown_layout
from natadv_core.runtime.session import Port, Session
from natadv_core.runtime.weights import bundled

BUNDLED = ("gtsrb", "gtsrb-robust")
USUAL_SIDES = (32, 48, 64, 96, 128, 224)
_OTHER_SIDES = (*range(8, 129), *range(136, 513, 8), 150, 180, 227, 260, 299, 300, 380)
_CUDA_BATCH = 16
_LABELS_ONLY = ("tensor(int64)", "tensor(int32)", "tensor(string)", "tensor(bool)")


def model_path(model: str) -> Path:
    """Of a bundled model, a file, or the only ONNX file in a folder."""
    if model in BUNDLED:
        return bundled(model)
    inside = [*Path(model).glob("*.onnx"), *Path(model).glob("onnx/*.onnx")]
    return inside[0] if len(inside) == 1 else Path(model)


class Graph:
    """A session, with the input that takes images and the output that has scores."""

    def __init__(self, session: Session, layout: Layout | None, output_name: str | None) -> None:
        self._session, self._takes_batches = session, True
        self._batched: Session | None = None
        self.form = InputFormat.read(session.inputs, layout or _running_layout(session))
        if self.form.is_integer:
            self.form = replace(self.form, quantisation=session.operators.input_quantisation)
        self._outputs = [_score_output(session.outputs, output_name).name]

    def running_sides(self) -> list[int]:
        """The sides of square images on which it runs: the usual ones, or else any."""
        runs = partial(_runs, self._session, self.form)
        return [*filter(runs, USUAL_SIDES)] or [*islice(filter(runs, _OTHER_SIDES), 6)]

    def unrounded(self) -> tuple[Graph, bool] | None:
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
        if len(tensor) > 1 and self.form.batch is None and self._takes_batches:
            try:
                return self._scores(tensor)
            except (InputError, RunError) as error:
                if is_out_of_memory(error):
                    raise
                self._scores(tensor[:1])
                self._takes_batches = False  # its batch axis is free, but a Reshape fixes it at 1
        return self._scores(tensor)

    def _scores(self, tensor: NDArray[Any]) -> Floats:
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
        if (
            count == 1
            or fixed == 1
            or not self._takes_batches
            or self._session.operators.mixes_batch
        ):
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
        if isinstance(raw, list):  # a ZipMap's, which come back sorted by key
            keys = self._session.operators.map_keys
            raw = np.array([[row[key] for key in keys or row] for row in raw])
        if raw.size < 2 * count or raw.size not in [count * axis for axis in raw.shape]:
            raise InputError(
                f"{self._session.path} gives {list(raw.shape)} for {count} image(s); "
                "natadv needs one score per class, for two classes or more"
            )
        return raw.reshape(count, -1).astype(np.float64)


def _running_layout(session: Session) -> Layout | None:
    """For an input whose free axes tell nothing: the only layout in which the graph runs."""
    if len(session.inputs) != 1 or (port := session.inputs[0]).shape[1::2] != (None, None):
        return None
    if shown := shown_layout(port):
        return shown
    forms = [InputFormat.read(session.inputs, layout) for layout in get_args(Layout)]
    for sides in (USUAL_SIDES, _OTHER_SIDES):
        if running := [f.layout for f in forms if any(_runs(session, f, side) for side in sides)]:
            return running[0] if len(running) == 1 else None
    return None


def _runs(session: Session, form: InputFormat, side: int) -> bool:
    for channels in [form.channels] if form.channels else (3, 1):
        shape = (channels, side, side) if form.layout == "nchw" else (side, side, channels)
        with suppress(RunError):
            session.run({session.inputs[0].name: np.zeros((form.batch or 1, *shape), form.dtype)})
            return True
    return False


def is_map(port: Port) -> bool:
    """Whether it is a ZipMap's output: for each image, a map from class to score."""
    return port.type.startswith("seq(map(")


def score_outputs(outputs: list[Port]) -> list[Port]:
    """Those that may hold a score for each class, and not one label for each image."""
    tensors = [p for p in outputs if p.type.startswith("tensor") and p.type not in _LABELS_ONLY]
    wide = [p for p in tensors if not p.shape or set(p.shape[1:]) - {1}]
    return [*filter(is_map, outputs), *wide] or tensors


def named_as_scores(outputs: list[Port]) -> str | None:
    """Of several outputs, the one whose name says that it has the logits or the probabilities."""
    names = [port.name for port in score_outputs(outputs) if "aux" not in port.name.lower()]
    for pattern in ("logit", "prob|softmax"):
        if found := [name for name in names if re.search(pattern, name, re.IGNORECASE)]:
            return found[0] if len(found) == 1 else None
    return None


def _score_output(outputs: list[Port], name: str | None) -> Port:
    names = ", ".join(port.name for port in outputs)
    if name is not None:
        outputs = [port for port in outputs if port.name == name]
        if not outputs:
            raise InputError(f"it has no output {name!r}; set `output_name=` to one of {names}")
    if not (scored := score_outputs(outputs)):
        raise InputError("it gives a label but no scores; export it without the final ArgMax")
    if len(scored) > 1:
        raise InputError(f"it has several outputs; set `output_name=` to one of {names}")
    return scored[0]
