"""From a detector's outputs to its candidates, in pixels of its input. The shapes tell the kind."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from natadv_core.arrays import Floats
from natadv_core.errors import InputError
from natadv_core.models.detection.detections import FAINTEST, Detections
from natadv_core.runtime.session import Port

Outputs: TypeAlias = Sequence[NDArray[Any]]
Decoder: TypeAlias = Callable[[Outputs], Detections]
"""Its boxes may be in shares of the input's sides."""

_UNNAMED_CLASSES = 256


def has_boxes(outputs: Sequence[Port]) -> bool:
    """Whether these are a detector's: a table of candidates, or boxes beside other outputs."""
    tables = (port.shape[1:] for port in outputs if len(port.shape) == 3)
    boxes = len(outputs) > 1 and any(
        p.shape[-1:] == (4,) or "box" in p.name.lower() for p in outputs
    )
    return boxes or any(1 not in shape for shape in tables)


def choose_decoder(
    outputs: Outputs, names: Sequence[str], count: int | None, order: str
) -> tuple[Decoder, int, bool]:
    """From a probe image's outputs: the decoder, the number of classes, and if boxes are shares.

    `count` is the number of class names, if there are any.
    """
    tables = [np.squeeze(o, 0) if o.ndim > 1 and len(o) == 1 else o for o in outputs]
    boxes = next((n for n, t in enumerate(tables) if t.ndim == 2 and t.shape[1] == 4), None)
    if boxes is not None and len(tables) > 1:
        shares = _are_shares(tables[boxes]) if len(tables[boxes]) else order == "yxyx"
        others = [
            n for n, t in enumerate(tables) if n != boxes and t.shape[:1] == tables[boxes].shape[:1]
        ]
        if len(others) == 2 and all(tables[n].ndim == 1 for n in others):
            classes, scores = sorted(others, key=lambda n: _unlike_classes(tables[n], names[n]))
            return (
                partial(_listed, boxes, classes, scores, order),
                count or _UNNAMED_CLASSES,
                shares,
            )
        if len(others) == 1 and (logits := tables[others[0]]).ndim == 2:
            # DETR has a last class for "no object", which most of its queries choose.
            softmax = bool((logits.argmax(axis=1) == logits.shape[1] - 1).mean() > 0.5)
            return partial(_detr, boxes, others[0], softmax), logits.shape[1] - softmax, shares
    elif (table := tables[0]).ndim == 2:
        if (
            table.shape[1] >= 6
            and len(table) <= 1000
            and not (table[:, 5] % 1).any()
            and table.shape[1] < 40
        ):
            return (
                _end_to_end,
                count or _UNNAMED_CLASSES,
                len(table) > 0 and _are_shares(table[:, :4]),
            )
        if 5 <= len(table) < table.shape[1]:
            count = min(count or len(table), len(table) - 4)
            return partial(_yolo, True, False, count), count, _are_shares(table[:4])
        if 5 <= table.shape[1] < len(table):
            objectness = table.shape[1] - 4 != count and table.shape[1] > 5
            count = min(count or len(table), table.shape[1] - 4 - objectness)
            return partial(_yolo, False, objectness, count), count, _are_shares(table[:, :4])
    raise InputError(
        f"its outputs, {', '.join(str(list(o.shape)) for o in outputs)}, fit no decoder; export it "
        "with decoded boxes: as YOLO's table, as DETR's logits and boxes, or as boxes, classes "
        "and scores"
    )


def _are_shares(coordinates: Floats) -> bool:
    return bool(np.quantile(abs(coordinates), 0.9) < 3)


def _unlike_classes(values: Floats, name: str) -> tuple[bool, bool, bool]:
    """A key that sorts the output of classes before that of scores."""
    return values.dtype.kind == "f", "score" in name.lower(), bool((values % 1).any())


def _corners(centres_and_sizes: Floats) -> Floats:
    centres, sizes = np.split(centres_and_sizes.astype(float), 2, axis=1)
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def _yolo(transposed: bool, objectness: bool, count: int, outputs: Outputs) -> Detections:
    """YOLOv5 has a row per anchor with an objectness. From v8 on there is a column, without."""
    table = outputs[0][0].T if transposed else outputs[0][0]
    most = table[:, 4] if objectness else table[:, 4 : 4 + count].max(axis=1)
    table = table[most > FAINTEST].astype(float)
    scores = table[:, 5 : 5 + count] * table[:, 4:5] if objectness else table[:, 4 : 4 + count]
    return Detections(_corners(table[:, :4]), scores.max(axis=1), scores.argmax(axis=1))


def _end_to_end(outputs: Outputs) -> Detections:
    table = outputs[0].reshape(-1, outputs[0].shape[-1]).astype(float)
    return Detections(table[:, :4], table[:, 4], table[:, 5].astype(int))


def _listed(boxes: int, classes: int, scores: int, order: str, outputs: Outputs) -> Detections:
    corners = outputs[boxes].reshape(-1, 4).astype(float)
    corners = corners[:, [1, 0, 3, 2]] if order == "yxyx" else corners
    return Detections(
        corners, outputs[scores].ravel().astype(float), outputs[classes].ravel().astype(int)
    )


def _detr(boxes: int, logits: int, softmax: bool, outputs: Outputs) -> Detections:
    odds = np.exp(outputs[logits][0].astype(float).clip(-80, 80))
    scores = (odds / odds.sum(axis=1, keepdims=True))[:, :-1] if softmax else odds / (1 + odds)
    return Detections(_corners(outputs[boxes][0]), scores.max(axis=1), scores.argmax(axis=1))
