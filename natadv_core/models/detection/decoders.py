"""From a detector's outputs to its candidates, in pixels of its input. The shapes tell the kind."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from natadv_core.arrays import Floats
from natadv_core.choices import BoxOrder
from natadv_core.errors import InputError
from natadv_core.models.detection.detections import FAINTEST, Detections
from natadv_core.runtime.session import Port

type Outputs = Sequence[NDArray[Any]]
type Decoder = Callable[[Outputs], Detections]
"""Its boxes may be in shares of the input's sides."""

_UNNAMED_CLASSES = 256
_MOST_KEPT, _MOST_COLUMNS = 1000, 40  # of an end-to-end table, which may hold a mask's weights


def has_boxes(outputs: Sequence[Port]) -> bool:
    """Whether these are a detector's: a table of candidates, or boxes beside other outputs."""
    tables = (port.shape[1:] for port in outputs if len(port.shape) == 3)
    boxes = len(outputs) > 1 and any(
        p.shape[-1:] == (4,) or "box" in p.name.lower() for p in outputs
    )
    return boxes or any(1 not in shape for shape in tables)


def choose_decoder(
    outputs: Outputs, names: Sequence[str], count: int | None, order: BoxOrder | None
) -> tuple[Decoder, int]:
    """From a probe image's outputs: the decoder, and the number of classes.

    `count` is the number of class names, if there are any.
    """
    tables = [np.squeeze(o, 0) if o.ndim > 1 and len(o) == 1 else o for o in outputs]
    boxes = next((n for n, t in enumerate(tables) if t.ndim == 2 and t.shape[1] == 4), None)
    if boxes is not None and len(tables) > 1:
        found = _for_several(tables, names, boxes, count, order or "xyxy")
    else:
        found = _for_one(tables[0], count, order) if tables[0].ndim == 2 else None
    if found is None:
        raise InputError(
            f"its outputs, {', '.join(str(list(o.shape)) for o in outputs)}, fit no decoder; "
            "export it with decoded boxes: as YOLO's table, as DETR's logits and boxes, or as "
            "boxes, classes and scores"
        )
    return found


def _for_several(
    tables: Outputs, names: Sequence[str], boxes: int, count: int | None, order: BoxOrder
) -> tuple[Decoder, int] | None:
    """`boxes` is the place of the output that has them."""
    rows = tables[boxes].shape[:1]
    others = [n for n, table in enumerate(tables) if n != boxes and table.shape[:1] == rows]
    if len(others) == 2 and all(tables[n].ndim == 1 for n in others):
        classes, scores = sorted(others, key=lambda n: _unlike_classes(tables[n], names[n]))
        return partial(_listed, boxes, classes, scores, order), count or _UNNAMED_CLASSES
    if len(others) == 1 and (logits := tables[others[0]]).ndim == 2:
        # DETR has a last class for "no object", which most of its queries choose.
        softmax = bool((logits.argmax(axis=1) == logits.shape[1] - 1).mean() > 0.5)
        return partial(_detr, boxes, others[0], softmax), logits.shape[1] - softmax
    return None


def _for_one(
    table: NDArray[Any], count: int | None, order: BoxOrder | None
) -> tuple[Decoder, int] | None:
    rows, columns = table.shape
    if 6 <= columns < _MOST_COLUMNS and rows <= _MOST_KEPT and not (table[:, 5] % 1).any():
        return partial(_end_to_end, order or "xyxy"), count or _UNNAMED_CLASSES
    if rows == columns or min(rows, columns) < 5:
        return None
    spare, transposed = min(rows, columns) - 4, rows < columns
    objectness = not transposed and spare not in (1, count)
    count = min(count or spare, spare - objectness)
    return partial(_yolo, transposed, objectness, count, order == "cxcywhr"), count


def are_shares(boxes: Floats) -> bool:
    """Whether they count from 0 to 1. In pixels, no detector's boxes all lie in one corner."""
    return len(boxes) > 0 and bool(np.quantile(abs(boxes), 0.9) < 3)


def _unlike_classes(values: Floats, name: str) -> tuple[bool, bool, bool]:
    """A key that sorts the output of classes before that of scores."""
    return values.dtype.kind == "f", "score" in name.lower(), bool((values % 1).any())


def _corners(table: Floats, order: BoxOrder) -> Floats:
    """Of the boxes in the first four columns. A turned box has its angle in the last."""
    boxes = table[:, :4].astype(float)
    if order in ("xyxy", "yxyx"):
        return boxes if order == "xyxy" else boxes[:, [1, 0, 3, 2]]
    centres, sizes = np.split(boxes, 2, axis=1)
    if order == "cxcywhr":  # the upright box around it
        sizes = sizes * abs(np.cos(table[:, -1:])) + sizes[:, ::-1] * abs(np.sin(table[:, -1:]))
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def _yolo(
    transposed: bool, objectness: bool, count: int, turned: bool, outputs: Outputs
) -> Detections:
    """YOLOv5 has a row per anchor with an objectness. From v8 on there is a column, without."""
    table = outputs[0][0].T if transposed else outputs[0][0]
    most = table[:, 4] if objectness else table[:, 4 : 4 + count].max(axis=1)
    table = table[most > FAINTEST].astype(float)
    scores = table[:, 5 : 5 + count] * table[:, 4:5] if objectness else table[:, 4 : 4 + count]
    boxes = _corners(table, "cxcywhr" if turned else "cxcywh")
    return Detections(boxes, scores.max(axis=1), scores.argmax(axis=1))


def _end_to_end(order: BoxOrder, outputs: Outputs) -> Detections:
    table = outputs[0].reshape(-1, outputs[0].shape[-1]).astype(float)
    return Detections(_corners(table, order), table[:, 4], table[:, 5].astype(int))


def _listed(boxes: int, classes: int, scores: int, order: BoxOrder, outputs: Outputs) -> Detections:
    corners = _corners(outputs[boxes].reshape(-1, 4), order)
    return Detections(
        corners, outputs[scores].ravel().astype(float), outputs[classes].ravel().astype(int)
    )


def _detr(boxes: int, logits: int, softmax: bool, outputs: Outputs) -> Detections:
    odds = np.exp(outputs[logits][0].astype(float).clip(-80, 80))
    scores = (odds / odds.sum(axis=1, keepdims=True))[:, :-1] if softmax else odds / (1 + odds)
    return Detections(
        _corners(outputs[boxes][0], "cxcywh"), scores.max(axis=1), scores.argmax(axis=1)
    )
