"""Legibility: how well the symbol in the middle of a sign survives. docs/methods.md defines it."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.choices import LEGIBLE
from natadv_core.data.sign_image import SignImage
from natadv_core.errors import require_within

CORE = 0.6
_STEADYING = 0.05


@dataclass(frozen=True)
class Legibility:
    """Judges whether a person still reads a changed sign. Every attack is given one."""

    floor: float | None = LEGIBLE
    """The least score that passes. With None or 0, all pass."""

    def __post_init__(self) -> None:
        require_within("`min_legibility=`", self.floor or 0, 0, 1)

    def of(self, sign: SignImage) -> Callable[[Pixels], float]:
        """The function that scores changed copies of this sign, up to 1."""
        return _SymbolCorrelation(sign.pixels, sign.mask if sign.focus is None else sign.focus)

    def passes(self, score: float) -> bool:
        return not self.floor or score >= self.floor


class _SymbolCorrelation:
    """Whatever depends on the clean image is worked out once."""

    def __init__(self, clean: Pixels, mask: Mask) -> None:
        core = _core(mask)
        left, top, width, height = cv2.boundingRect(core)
        self._box = np.s_[top : top + height, left : left + width]
        self._core = core[self._box].copy()
        self._count = 3 * cv2.countNonZero(self._core)
        mean, spread = cv2.meanStdDev(clean[self._box], mask=self._core)
        centred = np.zeros((height, width, 3), np.float32)
        cv2.subtract(clean[self._box], np.append(mean, 0), centred, self._core, cv2.CV_32F)
        self._clean: Floats = centred.ravel()
        whole = cv2.meanStdDev(clean, mask=mask.view(np.uint8))[1]
        self._k = _STEADYING * float(np.mean(whole**2)) + 1e-6  # a blank sign has no variance
        self._clean_variance = float(np.mean(spread**2))

    def __call__(self, changed: Pixels) -> float:
        region = changed[self._box]
        variance = float(np.square(cv2.meanStdDev(region, mask=self._core)[1]).sum()) / 3
        # The clean values sum to zero, so the changed ones need no centring.
        covariance = float(self._clean @ region.astype(np.float32).ravel()) / self._count
        spreads = (self._clean_variance + self._k) * (variance + self._k)
        return min(1.0, float((covariance + self._k) / spreads**0.5))


def _core(mask: Mask) -> Pixels:
    """The mask, shrunk about its centroid."""
    whole = mask.view(np.uint8)
    moments = cv2.moments(whole, binaryImage=True)
    centre = (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"])
    shrinking = cv2.getRotationMatrix2D(centre, 0, CORE)
    core = cv2.warpAffine(whole, shrinking, mask.shape[::-1], flags=cv2.INTER_NEAREST)
    return core if core.any() else whole
