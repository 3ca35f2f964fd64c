"""The sign as seen from the front, so that what lies on a turned sign is foreshortened."""

import cmath
import math

import cv2
import numpy as np

from natadv_core.arrays import Floats
from natadv_core.data.sign_image import SignImage

DIRECTIONS = 96
_HEADINGS = np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
_PIXEL_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.int32)
_RECTANGULAR, _MOST_STRETCH = 0.88, 2


class Plane:
    """A point is x + iy from the sign's centroid, with y pointing down. The sign's area is 1."""

    def __init__(self, sign: SignImage) -> None:
        root = sign.root  # every smaller copy then has the same plane
        outlines, _ = cv2.findContours(
            root.mask[root.box].view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        hull = cv2.convexHull(np.concatenate(outlines))
        hull = cv2.convexHull((hull + _PIXEL_CORNERS).reshape(-1, 2))[:, 0]
        moments = cv2.moments(hull)
        centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        axes = _foreshortening(hull, moments) * math.sqrt(moments["m00"])
        scales = np.divide(sign.size, root.size)[::-1, None]
        self._to_box = np.column_stack([axes, centroid]) * scales
        corners = (hull - centroid) @ np.linalg.inv(axes).T @ (1, 1j)
        normals = 1j * (corners - np.roll(corners, 1))
        nearness = (_HEADINGS[:, None] * normals.conj()).real
        self.reaches: Floats = 1 / (nearness / (corners * normals.conj()).real).max(axis=1)
        """The distance from the centroid to the rim, in even steps clockwise from the right."""
        self.inradius = float(self.reaches.min())

    def rim(self, direction: complex) -> complex:
        """Where a ray from the centroid leaves the sign."""
        angle = cmath.phase(direction)
        reach = self.reaches[round(angle / math.tau * DIRECTIONS) % DIRECTIONS]
        return cmath.rect(reach, angle)

    def inside(self, spot: complex, margin: float) -> complex:
        """A point of the unit disc, as one of the sign that is `margin` or more from its rim."""
        return self.rim(spot) * min(abs(spot), 1) * max(0, 1 - margin / self.inradius)

    def pose(self, centre: complex, span: complex) -> Floats:
        """The affine map to the box's pixels, for a unit square that is multiplied by `span`."""
        square = [(span.real, -span.imag, centre.real), (span.imag, span.real, centre.imag)]
        return np.asarray(self._to_box @ np.array([*square, (0, 0, 1)]))


def _foreshortening(hull: Floats, moments: dict[str, float]) -> Floats:
    """A linear map that keeps areas. A disc or a regular polygon spreads alike in all directions,
    so its spread in the photo shows how it is turned. A rectangle's does not."""
    if moments["m00"] > _RECTANGULAR * math.prod(cv2.minAreaRect(hull)[1]):
        return np.eye(2)
    spread = [(moments["mu20"], moments["mu11"]), (moments["mu11"], moments["mu02"])]
    (least, most), vectors = np.linalg.eigh(spread)
    stretch = min(math.sqrt(most / least), _MOST_STRETCH) ** 0.5
    return np.asarray(vectors * (1 / stretch, stretch) @ vectors.T)
