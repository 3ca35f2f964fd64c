"""The shape of a change, as in the wear paper's Table X, and its size as PSNR."""

import math

import cv2
import numpy as np

from natadv_core.arrays import Pixels
from natadv_core.data.sample import Record

_ORIENTATIONS = 36


def psnr(before: Pixels, after: Pixels) -> float | None:
    """In decibels. None for equal images, where it is infinite."""
    squared = cv2.norm(before, after, cv2.NORM_L2SQR) / before.size
    return 10 * math.log10(255**2 / squared) if squared else None


def orientation_entropy(before: Pixels, after: Pixels) -> float | None:
    """In bits: 0 if the change's spectrum lies along one direction, 5.17 if it has none."""
    delta = cv2.subtract(after, before, dtype=cv2.CV_32F)
    down, across = np.fft.fftfreq(len(delta))[:, None], np.fft.rfftfreq(delta.shape[1])
    spectra = (cv2.dft(plane, flags=cv2.DFT_COMPLEX_OUTPUT) for plane in cv2.split(delta))
    halves = [spectrum[:, : len(across)] for spectrum in spectra]
    power = np.sum([half[..., 0] ** 2 + half[..., 1] ** 2 for half in halves], axis=0)
    # Keep a disc, since the square's corners would favour the diagonals. The constant term has no
    # direction, and the first column holds each of its frequencies twice.
    radius = down**2 + across**2
    directed = power * ((radius > 0) & (radius <= 0.25)) * np.where(across > 0, 1, 0.5)
    turns = np.arctan2(down, across, dtype=np.float32) * (_ORIENTATIONS / np.pi)
    energy = np.bincount((np.rint(turns).astype(int) % _ORIENTATIONS).ravel(), directed.ravel())
    if energy.sum() <= 1e-9 * power.sum():
        return None
    shares = energy[energy > 0] / energy.sum()
    return float(shares @ np.log2(1 / shares))


def regions(before: Pixels, after: Pixels, threshold: int) -> Record:
    """Of the pixels where some channel moved by more than `threshold`."""
    changed = np.maximum.reduce(cv2.split(cv2.absdiff(before, after))) > threshold
    if not changed.any():
        return {"coverage": 0.0, "largest_region": None, "elongation": None}
    y, x = np.nonzero(changed)
    region = cv2.connectedComponents(changed.view(np.uint8))[1][y, x].astype(np.intp) - 1
    areas = np.bincount(region)
    dx, dy = (axis - (np.bincount(region, axis) / areas)[region] for axis in (x, y))
    xx, yy, xy = (np.bincount(region, product) / areas for product in (dx * dx, dy * dy, dx * dy))
    # A pixel is a square, with a variance of its own, so even a thin line has a finite ratio.
    middle, spread = (xx + yy) / 2 + 1 / 12, np.hypot((xx - yy) / 2, xy)
    return {
        "coverage": len(x) / changed.size,
        "largest_region": int(areas.max()) / len(x),
        "elongation": float(np.average((middle + spread) / (middle - spread), weights=areas)),
    }
