from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.masks.leaf import leaf_mask
from natadv_core.masks.masker import Masker
from natadv_core.masks.sign import SignFinder, rasterize
from natadv_core.masks.snapping import snapped
from natadv_core.perturbations.leaves.drawing import draw_leaf
from natadv_models.segmenter.faces import SIDE, random_face
from tests.support import STOP, load

LOOKS = {
    "plain": lambda photo: photo,
    "dark": lambda photo: photo // 7,
    "faded": lambda photo: photo // 3 + 140,
    "grey": lambda photo: np.dstack([cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)] * 3),
    "tiny": lambda photo: cv2.resize(cv2.resize(photo, (36, 30), interpolation=3), (240, 200)),
}


@pytest.fixture(scope="module")
def finder():
    return SignFinder()


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def scene(shape, zoom, degrees):
    face = random_face(np.random.default_rng(7), shape)
    pose = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), degrees, zoom)
    pose[:, 2] += (40, 20)
    placed = cv2.warpAffine(face, pose, (240, 200))
    photo = cv2.resize(load(STOP).pixels[170:, :30], (240, 200))
    truth = placed[..., 3] > 127
    photo[truth] = placed[truth, :3]
    return photo, truth


@pytest.mark.parametrize(
    "shape",
    ["circle", "triangle", "inverted_triangle", "diamond", "octagon", "pentagon", "rectangle"],
)
@pytest.mark.parametrize(("zoom", "degrees"), [(1.15, 0), (0.9, 14), (0.45, -5)])
def test_every_shape_tight_tilted_and_loose(finder, shape, zoom, degrees):
    photo, truth = scene(shape, zoom, degrees)
    assert iou(finder(photo), truth) > 0.9


@pytest.mark.parametrize("look", LOOKS)
def test_poor_photos(finder, look):
    photo, truth = scene("octagon", 1.05, 5)
    assert iou(finder(LOOKS[look](photo)), truth) > 0.9


@pytest.mark.parametrize(
    "pixels",
    [
        np.zeros((64, 64, 3), np.uint8),
        np.full((64, 64, 3), 255, np.uint8),
        np.full((1, 1, 3), 128, np.uint8),
        np.random.default_rng(0).integers(0, 256, (80, 80, 3), np.uint8),
        np.broadcast_to(np.arange(200, dtype=np.uint8)[:, None, None], (200, 99, 3)).copy(),
        load(STOP).pixels[:60, :22].copy(),
    ],
)
def test_no_sign_is_an_error(finder, pixels):
    with pytest.raises(InputError, match="no sign found"):
        finder(pixels)


@pytest.mark.parametrize("species", ["maple", "oak", "poplar"])
def test_a_leaf_on_white(species):
    leaf = Image.fromarray(draw_leaf(species, 400))
    photo = Image.alpha_composite(Image.new("RGBA", leaf.size, "white"), leaf).convert("RGB")
    assert iou(leaf_mask(np.asarray(photo)), np.asarray(leaf)[..., 3] > 127) > 0.96


def test_no_leaf_is_an_error():
    with pytest.raises(InputError, match="no leaf found"):
        leaf_mask(np.full((50, 50, 3), 255, np.uint8))


def test_the_order_of_precedence():
    given, recorded, cutout = (np.arange(100).reshape(10, 10) < n for n in (10, 20, 30))
    Path("masks/14").mkdir(parents=True)
    Image.fromarray(given).save("masks/14/a.png")
    pixels, alpha = np.zeros((10, 10, 3), np.uint8), cutout * np.uint8(255)
    sample = Sample(pixels, {"id": "signs/14/a.jpg"}, alpha, recorded)
    for path in ("masks", "masks/14/a.png"):
        assert Masker(Path(path))(sample)[1].sum() == 10
    assert Masker()(sample)[1].sum() == 20
    assert Masker()(Sample(pixels, {}, alpha))[1].sum() == 30


def rimmed(corners, side, margin=0.1):
    """A red sign with a grey rim, before blotchy trees. Also its true outline and mask."""
    points = np.exp(2j * np.pi * (np.arange(corners) + 0.5) / corners + 0.5j * np.pi)
    points = np.c_[points.real, points.imag]
    low, span = points.min(axis=0), np.ptp(points, axis=0)
    outer, inner = (
        side * (margin + (1 - 2 * margin) * (k * points - low) / span) for k in (1, 0.9)
    )
    trees = np.random.default_rng(0).integers(20, 110, (40, 40, 3), np.uint8)
    photo = cv2.resize(trees, (side, side), interpolation=cv2.INTER_CUBIC)
    truth = rasterize(outer, photo.shape)
    photo[truth], photo[rasterize(inner, photo.shape)] = (170, 170, 170), (200, 10, 30)
    return cv2.GaussianBlur(photo, (0, 0), 0.8), outer, truth


@pytest.mark.parametrize("corners", [3, 4, 8, 64])
@pytest.mark.parametrize("side", [150, 1500])
def test_the_mask_ends_within_a_pixel_or_two_of_the_rim(finder, corners, side):
    photo, outline, truth = rimmed(corners, side)
    spill = (finder(photo) & ~truth).sum() / cv2.arcLength(np.float32(outline), True)
    assert spill < 1
    assert iou(finder(photo), truth) > 0.96


def test_a_strip_below_a_triangle_is_cut_off():
    photo, outline, truth = rimmed(3, 120)
    loose = cv2.convexHull(np.float32([*outline, *(outline[outline[:, 1] > 60] + (0, 6))]))[:, 0]
    assert iou(rasterize(loose, truth.shape), truth) < 0.94
    assert iou(rasterize(snapped(photo, loose), truth.shape), truth) > 0.97


def test_a_rim_that_touches_the_frame_is_kept(finder):
    photo, _, truth = rimmed(8, 1000)
    assert finder(photo[:, :895].copy())[truth[:, :895]].mean() > 0.997


def test_an_outline_with_no_edge_near_it_stays():
    _, outline, truth = rimmed(3, 120)
    blank = np.full((120, 120, 3), 90, np.uint8)
    assert iou(rasterize(snapped(blank, outline), truth.shape), truth) > 0.995
