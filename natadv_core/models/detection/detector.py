"""A detector as a scorer: what it finds on a sign's box gives a score per class, and for none."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.choices import CONFIDENCE, IOU
from natadv_core.data.annotation import Box, overlaps, window_of
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import InputError, require_within
from natadv_core.models.detection.detections import FAINTEST, Detections
from natadv_core.models.labels import Classes
from natadv_core.models.scorer import Scorer

_JUST_UNDER = 1e-3


@dataclass(frozen=True)
class Thresholds:
    """What it takes for a detection to count, and for it to count as a given sign's."""

    confidence: float = CONFIDENCE
    iou: float = IOU

    def __post_init__(self) -> None:
        require_within("`confidence=`", self.confidence, 0.01, 0.99)
        require_within("`iou=`", self.iou, 0.01, 1)

    @classmethod
    def given(cls, confidence: float | None, iou: float | None) -> Thresholds | None:
        """None if neither was."""
        both = cls(CONFIDENCE if confidence is None else confidence, IOU if iou is None else iou)
        return None if confidence is None and iou is None else both


class Detector(Scorer):
    """Its scores are log-odds. The last class, `missed`, scores as the least confidence does.

    `find` gives a frame's candidates. With a `reader`, that classifier names each box instead.
    """

    missed: int

    def __init__(
        self,
        find: Callable[[Pixels], Detections],
        names: Sequence[str | int],
        thresholds: Thresholds,
        reader: Scorer | None = None,
    ) -> None:
        self.find, self.thresholds, self.reader = find, thresholds, reader
        names = reader.classes.names if reader else names
        self.classes = Classes(len(names) + 1, [*names, "missed"], joined=reader is None)
        self.missed, self.name, self.device, self.size = (
            len(names),
            "detector",
            "unknown",
            (224, 224),
        )

    def score(self, images: Iterable[Pixels]) -> Floats:
        raise InputError(
            f"{self.name} is a detector, so it needs to know which sign is meant; give its box"
        )

    def within(self, sample: Sample, *, whole_frame: bool) -> Scorer:
        from natadv_core.models.detection.sign_scorer import sign_scorer

        return sign_scorer(self, sample, whole_frame)

    def confidence(self, score: float) -> float:
        return float(np.exp(score) if self.reader else 1 / (1 + np.exp(-score)))

    def detect(self, frame: Pixels, found: Detections | None = None) -> Detections:
        """The final detections. `found` are the frame's candidates, if they are known."""
        kept = self._kept(self.find(frame) if found is None else found)
        if self.reader is None or not len(kept):
            return kept
        kept = kept[(kept.boxes[:, 2:] - kept.boxes[:, :2]).min(axis=1) >= 1]
        read = [int(self._read(frame, tuple(box)).argmax()) for box in kept.boxes.tolist()]
        return replace(kept, classes=np.array(read, int))

    def records(self, detections: Detections) -> list[Record]:
        columns = (detections.boxes.round(1), detections.classes, detections.confidences.round(6))
        return [
            {
                "box": box,
                "index": index,
                "label": self.classes.names[index],
                "confidence": confidence,
            }
            for box, index, confidence in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def sign_scores(
        self, found: Detections, box: Box, truth: int | None, read: Callable[[Box], Floats]
    ) -> Floats:
        """A sign is read correctly while a detection of its class lies on it, whatever else does.

        `read` gives the reader's scores for a box.
        """
        least = _log_odds(self.thresholds.confidence)
        found = found[overlaps(box, found.boxes) > 0]  # no other can lie on it, or suppress one
        faint, kept = (
            own[overlaps(box, own.boxes) >= self.thresholds.iou]
            for own in (found, self._kept(found))
        )
        hints = np.minimum(_log_odds(faint.confidences), least - _JUST_UNDER)
        if self.reader:
            scores = read(tuple(kept.boxes[0].tolist()) if len(kept) else box)
            sureness = (
                _log_odds(kept.confidences[0])
                if len(kept)
                else hints.max(initial=_log_odds(FAINTEST))
            )
            return np.append(scores, scores.max() - (sureness - least))
        scores = np.append(np.full(self.missed, _log_odds(FAINTEST)), least)
        np.maximum.at(scores, np.take(self.classes.same, faint.classes), hints)
        kept = kept[kept.classes == truth] if truth in kept.classes else kept
        np.maximum.at(scores, kept.classes, _log_odds(kept.confidences))
        return scores

    def _kept(self, found: Detections) -> Detections:
        if self.reader is None:
            found = replace(found, classes=np.take(self.classes.same, found.classes))
        return found.suppressed(self.thresholds.confidence, by_class=self.reader is None)

    def _read(self, frame: Pixels, box: Box) -> Floats:
        assert self.reader is not None
        return np.asarray(self.reader.score([frame[window_of(box, frame.shape)]])[0])

    def frame_scores(self, frame: Pixels, found: Detections, box: Box, truth: int | None) -> Floats:
        return self.sign_scores(found, box, truth, partial(self._read, frame))


def _log_odds(confidence: Any) -> Any:
    return np.log(confidence) - np.log1p(-np.minimum(confidence, 1 - 1e-7))
