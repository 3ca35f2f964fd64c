"""Refusing a mask whose shape is no sign's. Under one, wear misses the sign and all signs hold."""

import cv2
import numpy as np

from natadv_core.arrays import Mask
from natadv_core.errors import InputError


def require_sign_shaped(mask: Mask) -> None:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    area, hull = np.count_nonzero(mask), cv2.convexHull(np.concatenate(outlines))
    if area >= 0.995 * cv2.contourArea(hull):  # convex, as nearly all signs are
        return
    edge = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean()
    if edge > max(0.6, area / mask.size) and cv2.contourArea(hull) > 0.85 * mask[1:, 1:].size:
        raise InputError(
            "the mask holds the backdrop and not the sign; invert it, so that the sign is white "
            "or opaque"
        )
    # An outline leaves out its own middle and much of its hull. A crossbuck has its middle.
    hull = max(map(cv2.convexHull, outlines), key=cv2.contourArea)
    x, y = (hull[:, 0].min(axis=0) + hull[:, 0].max(axis=0)) // 2
    if not mask[y, x] and area < 0.7 * cv2.contourArea(hull):
        raise InputError("the mask is only an outline or a rim; fill in the whole sign")
