"""What a detector finds in a frame, and what becomes of the signs that are marked there."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from natadv_core.data.annotation import to_box, window_of
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import InputError
from natadv_core.models.detection.detector import Detector


def detected(frame: Sample, detector: Detector) -> Sample:
    """With `detections`, a `prediction` for its `box`, and an `outcome` for each annotation."""
    candidates = detector.find(frame.pixels)
    fields: Record = {"detections": detector.records(detector.detect(frame.pixels, candidates))}

    def prediction(sign: Sample) -> Record:
        truth, box = detector.truth(sign), to_box(sign.record.get("box"))
        window_of(box, frame.pixels.shape)  # it refuses a box outside the frame
        return detector.prediction(
            detector.frame_scores(frame.pixels, candidates, box, truth), truth
        )

    def judged(own: Any) -> Any:
        if not isinstance(own, dict) or "label" not in own or "left_out" in own:
            return own
        try:
            return own | {"outcome": prediction(Sample(frame.pixels, own))["outcome"]}
        except InputError as error:
            return own | {"error": str(error)}

    if frame.box:
        fields["prediction"] = prediction(frame)
    if isinstance(objects := frame.record.get("annotations"), list):
        fields["annotations"] = list(map(judged, objects))
    return frame.with_fields(fields)


def recall(records: Iterable[Record]) -> Record | None:
    """Over the marked signs of frames that `detected` has been through. None without any."""
    classes = defaultdict[str, Counter[str]](Counter)
    for record in records:
        signs = [
            *record.get("annotations", ()),
            record | record.get("prediction", {}) | {"label": record.get("label")},
        ]
        for sign in (sign for sign in signs if "outcome" in sign):
            classes[str(sign["label"])][sign["outcome"]] += 1
    rows = [{"label": label} | _shares(counts) for label, counts in sorted(classes.items())]
    return _shares(sum(classes.values(), Counter())) | {"classes": rows} if rows else None


def _shares(outcomes: Counter[str]) -> Record:
    counts = {name: outcomes[name] for name in ("correct", "misread", "missed")}
    return {
        "signs": outcomes.total(),
        **counts,
        "recall": round(counts["correct"] / outcomes.total(), 4),
    }
