"""What a detector finds in one image."""

from dataclasses import dataclass

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.data.annotation import overlaps

FAINTEST = 0.002
"""Candidates under this confidence are dropped. Those above it still steer a search."""
_SUPPRESSING_IOU = 0.45


@dataclass(frozen=True)
class Detections:
    """A row each: the box as x1, y1, x2, y2, the confidence, and the class's index."""

    boxes: Floats
    confidences: Floats
    classes: Floats

    def __getitem__(self, chosen: Floats) -> Detections:
        return Detections(self.boxes[chosen], self.confidences[chosen], self.classes[chosen])

    def __len__(self) -> int:
        return len(self.boxes)

    def suppressed(self, confidence: float, *, by_class: bool = True) -> Detections:
        """Those that are sure enough, after non-maximum suppression, the surest first."""
        sure = self[self.confidences >= confidence]
        left, kept = np.argsort(-sure.confidences, kind="stable"), []
        while len(left):
            kept.append(best := left[0])
            rivals = sure.classes[left] == sure.classes[best] if by_class else True
            left = left[1:][
                ~(rivals & (overlaps(sure.boxes[best], sure.boxes[left]) > _SUPPRESSING_IOU))[1:]
            ]
        return sure[np.array(kept, int)]
