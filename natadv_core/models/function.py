"""Any function from images to scores, as a classifier."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.choices import Output
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.imaging.resize import resized
from natadv_core.models.detection.detections import Detections
from natadv_core.models.detection.detector import Detector, Thresholds
from natadv_core.models.labels import Classes
from natadv_core.models.outputs import from_0_to_1, log_probabilities, require_usable
from natadv_core.models.scorer import Scorer

type ScoreFunction = Callable[[Pixels], Any]
"""From uint8 RGB, (images, height, width, 3), to an array or tensor of (images, classes)."""
_UNNAMED_CLASSES = 256


class FunctionScorer(Scorer):
    """It scores `example` at once, to count the classes, and keeps that answer for later.

    With `frame`, the function only ever gets images of the example's size.
    """

    def __init__(
        self,
        function: ScoreFunction,
        example: Pixels,
        labels: Sequence[str | int] | None = None,
        output: Output | None = None,
        frame: Sample | None = None,
    ) -> None:
        self._frame = frame
        self._function, self._output = function, output
        self.name = getattr(function, "__name__", type(function).__name__)
        self.device, self.size = "unknown", (224, 224)
        self._example, self._answer = example, self._call([example])
        self.classes = Classes(self._answer.shape[1], labels)

    def score(self, images: Iterable[Pixels]) -> Floats:
        count, batch = len(self.classes.names), list(map(self._framed, images))
        if not batch:
            return np.empty((0, count))
        if len(batch) == 1 and np.array_equal(batch[0], self._example):
            scores = self._answer
        elif len({image.shape for image in batch}) == 1:
            scores = self._call(batch)
        else:  # views differ in size
            scores = np.concatenate([self._call([image]) for image in batch])
        if scores.shape[1] != count:
            raise InputError(f"{self.name} gave {count} scores an image, and then another number")
        require_usable(scores, self._output, self.name)
        if self._output or not from_0_to_1(self._answer).all():
            return log_probabilities(scores, self._output or "logits")
        # A function cannot be probed without costing queries, so each row speaks for itself.
        bounded = from_0_to_1(scores)[:, None]
        return np.where(
            bounded, log_probabilities(scores, "probabilities"), log_probabilities(scores, "logits")
        )

    def within(self, sample: Sample, *, whole_frame: bool) -> Scorer:
        return self if self._frame else super().within(sample, whole_frame=whole_frame)

    def _framed(self, image: Pixels) -> Pixels:
        if (frame := self._frame) is None or image.shape == frame.pixels.shape:
            return image
        return frame.pasted(resized(image, frame.pixels[frame.window or ...].shape[1::-1]))

    def _call(self, images: list[Pixels]) -> Floats:
        scores = _as_array(self._function(np.stack(images)))
        if scores.ndim != 2 or len(scores) != len(images) or scores.shape[1] < 2:
            raise InputError(
                f"{self.name} gives {list(scores.shape)} for {len(images)} image(s); "
                "it must give a row per image, of one score per class"
            )
        return scores


def from_function(
    function: ScoreFunction,
    sample: Sample,
    labels: Sequence[str] | None,
    output: Output | None,
    thresholds: Thresholds,
) -> Scorer:
    """A detector if the function gives a table of boxes for the sample, and else a classifier."""
    answers = [function(sample.pixels[None].copy())]

    def remembering(images: Pixels) -> Any:
        return answers.pop() if answers else function(images)

    try:
        table = _as_array(answers[0][0])
    except LookupError, TypeError, ValueError:
        table = np.zeros(1)  # the classifier will say what is wrong with it
    model: Scorer
    if table.ndim == 2 or not table.size:
        model = Detector(
            partial(_boxes, remembering), labels or range(_UNNAMED_CLASSES), thresholds
        )
    else:
        model = FunctionScorer(remembering, sample.pixels, labels, output, sample)
    model.name = getattr(function, "__name__", type(function).__name__)
    return model


def _boxes(function: ScoreFunction, frame: Pixels) -> Detections:
    table = _as_array(function(frame[None].copy())[0])
    if table.size and table.shape[1:] != (6,):
        raise InputError(
            "a detector must give, per image, rows of x1, y1, x2, y2, confidence, class"
        )
    table = table.reshape(-1, 6)
    return Detections(table[:, :4], table[:, 4], table[:, 5].astype(int))


def _as_array(given: Any) -> Floats:
    return np.array(given.tolist() if hasattr(given, "tolist") else given, float)
