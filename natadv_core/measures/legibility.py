"""Legibility: how well the symbol in the middle of a sign survives. docs/methods.md defines it."""

import cv2
import numpy as np

from natadv_core.arrays import Floats, Mask, Pixels

CORE = 0.6
_STEADYING = 0.05


class Legibility:
    """Call it with a changed image. Whatever depends on the clean one is worked out once."""

    def __init__(self, clean: Pixels, mask: Mask) -> None:
        core, self._shape = _core(mask), mask.shape
        left, top, width, height = cv2.boundingRect(core)
        self._box = np.s_[top : top + height, left : left + width]
        self._core = core[self._box].copy()
        self._count = 3 * cv2.countNonZero(self._core)
        mean, spread = cv2.meanStdDev(clean[self._box], mask=self._core)
        centred = np.zeros((height, width, 3), np.float32)
        cv2.subtract(clean[self._box], np.r_[mean.ravel(), 0], centred, self._core, cv2.CV_32F)
        self._clean: Floats = centred.ravel()
        whole = cv2.meanStdDev(clean, mask=mask.view(np.uint8))[1]
        self._k = _STEADYING * float(np.mean(whole**2)) + 1e-6  # a blank sign has no variance
        self._clean_variance = float(np.mean(spread**2))

    def __call__(self, changed: Pixels) -> float:
        region = changed[self._box]
        variance = float(np.square(cv2.meanStdDev(region, mask=self._core)[1]).sum()) / 3
        # The clean values sum to zero, so the changed ones need no centring.
        covariance = float(self._clean @ region.astype(np.float32).ravel()) / self._count
        return self.of_moments(variance, covariance)

    def weights(self) -> tuple[Floats, Floats]:
        """Over the photo: for each channel's mean, and in RGB for the covariance."""
        core, clean = np.zeros(self._shape, np.float32), np.zeros((*self._shape, 3), np.float32)
        core[self._box], clean[self._box] = self._core, self._clean.reshape(*self._core.shape, 3)
        return core / core.sum(), clean / self._count

    def of_moments(self, variance: float, covariance: float) -> float:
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
