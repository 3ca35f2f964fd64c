"""Training scenes for the segmenter: a sign on a pole among its neighbours, badly photographed."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_models.segmenter import faces
from natadv_models.segmenter.backgrounds import clouds, random_background
from natadv_models.segmenter.network import SIZE

UNSURE = -1.0
"""The target of pixels whose truth is unknown."""

_GTSRB_SHAPES = dict.fromkeys((11, *range(18, 32)), "triangle") | {
    12: "diamond",
    13: "inverted_triangle",
    14: "octagon",
}
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.float32)
_POOL = 3000


@dataclass(frozen=True)
class Photo:
    """A real crop, with the rough mask that its box and shape imply."""

    pixels: Pixels
    mask: Pixels

    @classmethod
    def from_gtsrb(cls, sample: Sample) -> Photo:
        try:
            box = [int(sample.record[f"Roi.{key}"]) for key in ("X1", "Y1", "X2", "Y2")]
            shape = _GTSRB_SHAPES.get(int(sample.label or ""), "circle")
        except (KeyError, ValueError) as error:
            raise InputError(f"{sample.id} has no box or class index; use GTSRB's CSV") from error
        low, high = (np.reshape(box, (2, 2)) + np.array([[0], [1]])) / sample.pixels.shape[1::-1]
        mask = np.zeros((SIZE, SIZE), np.uint8)
        points = faces.rounded(faces.outline(shape), 0.08)
        faces.fill(mask, (low + (points + 1) / 2 * (high - low)) * 2 - 1, (255,))
        return cls(cv2.resize(sample.pixels, (SIZE, SIZE), interpolation=cv2.INTER_LINEAR), mask)


class Scenes:
    """Endless (pixels, target) pairs. Faces and backdrops come from pools that turn over."""

    def __init__(self, samples: Iterable[Sample], rng: Generator) -> None:
        self._rng = rng
        self._photos: list[Photo] = []
        self._scraps: list[Pixels] = []
        for sample in samples:
            self._photos.append(photo := Photo.from_gtsrb(sample))
            if len(sample.pixels) >= 70:
                self._scraps += _scraps(photo)
        self._faces: list[Pixels] = []
        self._backgrounds: list[Pixels] = []

    def draw(self) -> tuple[Pixels, Floats]:
        rng = self._rng
        if len(self._faces) < 100 or rng.random() < 0.15:
            self._faces = [*self._faces[-_POOL:], faces.random_face(rng)]
            fresh = random_background(rng, SIZE, self._scraps)
            self._backgrounds = [*self._backgrounds[-_POOL:], fresh]
        canvas = self._backgrounds[rng.integers(len(self._backgrounds))]
        canvas = (canvas[:, ::-1] if rng.random() < 0.5 else canvas).copy()
        kind = rng.random()
        if kind < 0.08:
            self._distract(canvas)
            return _photograph(canvas, rng), np.zeros((SIZE, SIZE), np.float32)
        if kind < 0.3 and self._photos:
            target = _paste_photo(canvas, self._photos[rng.integers(len(self._photos))], rng)
            return _photograph(canvas, rng) if rng.random() < 0.5 else canvas, target
        target = self._mount_signs(canvas)
        return _photograph(canvas, rng), target

    def _distract(self, canvas: Pixels) -> None:
        """Give some empty scenes a thing that is no sign: a ragged lump, or static."""
        rng, kind = self._rng, self._rng.random()
        if kind < 0.1:
            side = int(rng.integers(12, SIZE + 1))
            canvas[:] = cv2.resize(rng.integers(0, 256, (side, side, 3), np.uint8), (SIZE, SIZE))
        elif kind < 0.4:
            radius = np.hypot(*(np.indices((SIZE, SIZE)) / SIZE * 2 - 1))
            lump = radius + 0.25 * clouds(rng, SIZE, 0.6) < rng.uniform(0.4, 0.8)
            canvas[lump] = self._backgrounds[rng.integers(len(self._backgrounds))][lump]

    def _mount_signs(self, canvas: Pixels) -> Floats:
        rng, pose = self._rng, _pose(self._rng)
        light = rng.uniform(0.25, 1.15) * rng.uniform(0.9, 1.1, 3)
        if rng.random() < 0.75:
            pole = _SQUARE * (rng.uniform(0.05, 0.22), 5) + (0, rng.choice([0, 3.8, 5]))
            points = cv2.perspectiveTransform(pole[None], pose)[0]
            faces.fill(canvas, points, (rng.uniform(20, 200),) * 3)
        for direction in ((0, 1), (0, -1), (int(rng.choice([-1, 1])), 0)):
            if rng.random() < (0.25 if direction[1] else 0.05):
                extent = rng.uniform((0.6, 0.35), (1.25, 1.0))
                x, y = (1 + extent + rng.uniform(-0.03, 0.2)) * direction
                beside = np.array([(extent[0], 0, x), (0, extent[1], y), (0, 0, 1)])
                self._paste_face(canvas, pose @ beside, light)
        return self._paste_face(canvas, pose, light)

    def _paste_face(self, canvas: Pixels, pose: Floats, light: Floats) -> Floats:
        rng = self._rng
        face = self._faces[rng.integers(len(self._faces))]
        side = int(np.clip(np.abs(pose[:2, :2]).max() * SIZE * 1.3, 16, faces.SIDE))
        face = cv2.resize(face, (side, side))
        warp = _to_pixels(SIZE) @ pose @ np.linalg.inv(_to_pixels(side))
        colours = cv2.warpPerspective(face, warp, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
        cover = cv2.warpPerspective(face[..., 3], warp, (SIZE, SIZE)) / np.float32(255)
        lit = cv2.transform(colours, np.eye(3, 4) * light[:, None])
        if rng.random() < 0.35:  # dirt, stickers and dappled shade
            stain = (clouds(rng, SIZE, rng.uniform(0.4, 0.9)) - rng.uniform(0, 1.5)) * 3
            amount = stain.clip(0, 1) * np.float32(rng.uniform(0.1, 0.8))
            paint = np.full_like(lit, rng.uniform(0, 220) * light.mean().clip(0, 1))
            lit = cv2.blendLinear(paint, lit, amount, 1 - amount)
        canvas[:] = cv2.blendLinear(lit, canvas, cover, 1 - cover)
        return np.asarray(cover)


def _scraps(photo: Photo) -> list[Pixels]:
    """The corners of a real crop that hold no sign. Triangles leave the largest."""
    corners = [np.s_[:34, :24], np.s_[:34, -24:], np.s_[-34:, :24], np.s_[-34:, -24:]]
    return [photo.pixels[corner] for corner in corners if not photo.mask[corner].any()]


def _to_pixels(side: int) -> Floats:
    half = side / 2
    return np.array([(half, 0, half - 0.5), (0, half, half - 0.5), (0, 0, 1)])


def _pose(rng: Generator) -> Floats:
    """A homography from the face's square to the frame's, for a tight or a loose crop."""
    turn = rng.normal(0, 0.07 if rng.random() < 0.75 else 0.25)
    rotation = np.array([(np.cos(turn), np.sin(turn)), (-np.sin(turn), np.cos(turn))])
    corners = (_SQUARE + rng.normal(0, rng.uniform(0.01, 0.11), (4, 2))) @ rotation
    if rng.random() < 0.2:  # seen from the side or from below
        corners = corners @ (np.eye(2) + rng.normal(0, 0.15, (2, 2)) * (1 - np.eye(2)))
    loose = rng.random() < 0.2
    extent = rng.uniform(0.2, 0.7) if loose else min(rng.uniform(0.6, 1.1), 1.02)
    extents = np.minimum(extent * np.exp(rng.normal(0, 0.17 if loose else 0.06, 2)), 1.05)
    offset = rng.normal(0, 0.4, 2).clip(-1, 1) * (1.06 - extents)
    return cv2.getPerspectiveTransform(_SQUARE, (corners * extents + offset).astype(np.float32))


def _paste_photo(canvas: Pixels, photo: Photo, rng: Generator) -> Floats:
    zoom = rng.uniform(0.9, 1.25) if rng.random() < 0.7 else rng.uniform(0.35, 0.9)
    warp: Floats = cv2.getRotationMatrix2D((SIZE / 2, SIZE / 2), rng.normal(0, 6), zoom)
    warp[:, 2] += rng.normal(0, 2 + 14 * max(0, 1 - zoom), 2)
    pixels = cv2.warpAffine(photo.pixels, warp, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
    cover = cv2.warpAffine(photo.mask, warp, (SIZE, SIZE)) / np.float32(255)
    if zoom < 0.9:
        near = (cv2.blur(cv2.blur(cover, (17, 17)), (17, 17)) * 4).clip(0, 1)
        dimmed = cv2.convertScaleAbs(canvas, alpha=pixels.mean() / (canvas.mean() + 1))
        pixels = cv2.blendLinear(pixels, dimmed, near, 1 - near)
    canvas[:] = pixels
    # A box is a few pixels off, so leave the exact edge to the rendered scenes.
    band = cv2.blur(cover, (int(6 * zoom) | 1,) * 2)
    return np.where((band > 0.02) & (band < 0.98), np.float32(UNSURE), cover)


def _photograph(scene: Pixels, rng: Generator) -> Pixels:
    """Exposure, haze, colour cast, distance, blur, noise, sharpening and compression."""
    saturation = 0 if rng.random() < 0.12 else rng.uniform(0.4, 1.25)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    gain = np.exp(rng.normal(0, 0.5) + rng.normal(0, 0.07 * saturation, (3, 1)))
    haze = rng.random() ** 4 * 0.55
    scene = cv2.transform(scene, np.c_[mix * gain * (1 - haze), [haze * rng.uniform(40, 230)] * 3])
    side = SIZE if rng.random() < 0.55 else int(rng.integers(22, SIZE))
    if rng.random() < 0.5:
        scene = cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.3, 1.5), sigmaY=rng.uniform(0.3, 1.1))
    scene = cv2.resize(scene, (side, side), interpolation=cv2.INTER_AREA)
    noise = (rng.random(scene.shape, np.float32) - 0.5) * (rng.random() ** 2 * 20)
    scene = cv2.add(scene, noise, dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        amount = rng.uniform(0.3, 1.5)
        scene = cv2.addWeighted(scene, 1 + amount, cv2.blur(scene, (3, 3)), -amount, 0)
    if rng.random() < 0.4:
        _, jpeg = cv2.imencode(".jpg", scene, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])
        scene = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return cv2.resize(scene, (SIZE, SIZE))
