"""Any function from images to scores, as a classifier."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.choices import Output
from natadv_core.errors import InputError
from natadv_core.models.labels import Classes
from natadv_core.models.outputs import from_0_to_1, log_probabilities, require_usable
from natadv_core.models.scorer import Scorer

ScoreFunction: TypeAlias = Callable[[Pixels], Any]
"""From uint8 RGB, (images, height, width, 3), to an array or tensor of (images, classes)."""


class FunctionScorer(Scorer):
    """It scores `example` at once, to count the classes, and keeps that answer for later."""

    def __init__(
        self,
        function: ScoreFunction,
        example: Pixels,
        labels: Sequence[str | int] | None = None,
        output: Output | None = None,
    ) -> None:
        self._function, self._output = function, output
        self.name = getattr(function, "__name__", type(function).__name__)
        self.device, self.size = "unknown", (224, 224)
        self._example, self._answer = example, self._call([example])
        self.classes = Classes(self._answer.shape[1], labels)

    def score(self, images: Iterable[Pixels]) -> Floats:
        count, batch = len(self.classes.names), list(images)
        if not batch:
            return np.empty((0, count))
        if len(batch) == 1 and batch[0] is self._example:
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

    def _call(self, images: list[Pixels]) -> Floats:
        given = self._function(np.stack(images))
        scores = np.array(given.tolist() if hasattr(given, "tolist") else given, float)
        if scores.ndim != 2 or len(scores) != len(images) or scores.shape[1] < 2:
            raise InputError(
                f"{self.name} gives {list(scores.shape)} for {len(images)} image(s); "
                "it must give a row per image, of one score per class"
            )
        return scores
