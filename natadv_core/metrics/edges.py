"""The edge measures of the leaf paper's section 6."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from natadv_core.arrays import Mask, Pixels
from natadv_core.data.sample import Record

METRICS = ("length", "orientation", "intensity")
CHANGES = (
    *(f"{metric}_{form}" for metric in METRICS for form in ("diff", "percent")),
    "center_distance",
)


@dataclass(frozen=True)
class EdgeDetector:
    """Canny's detector, with its two thresholds and the blur that comes before it."""

    low: float
    high: float
    sigma: float

    def __call__(self, pixels: Pixels, mask: Mask) -> tuple[Record, Mask]:
        """The measures, and the edge map. The mask comes last, so its own outline is no edge."""
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        smooth = cv2.GaussianBlur(grey, (0, 0), self.sigma) if self.sigma else grey
        across, down = cv2.spatialGradient(smooth)
        found = (cv2.Canny(across, down, self.low, self.high) > 0) & mask
        y, x = np.nonzero(found)
        if not len(x):
            return {"length": 0, "orientation": None, "intensity": None, "center": None}, found
        angles = np.degrees(np.arctan2(down[y, x], across[y, x], dtype=float))
        return {
            "length": len(x),
            "orientation": round(float(angles.mean()), 3),
            "intensity": round(float(grey[y, x].mean()), 3),
            "center": [round(float(x.mean()), 3), round(float(y.mean()), 3)],
        }, found


def edge_change(before: Record, after: Record) -> Record:
    """The seven changes of Table 3. A change that is undefined for want of edges is None."""
    change: Record = dict.fromkeys(CHANGES)
    for metric in METRICS:
        if before[metric] is not None and after[metric] is not None:
            difference = abs(after[metric] - before[metric])
            whole = 360 if metric == "orientation" else before[metric]
            change[f"{metric}_diff"] = round(difference, 3)
            change[f"{metric}_percent"] = round(100 * difference / whole, 3) if whole else None
    if before["center"] and after["center"]:
        change["center_distance"] = round(math.dist(before["center"], after["center"]), 3)
    return change
