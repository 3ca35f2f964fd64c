"""Shadow, laser, reflection, recolouring and weather."""

import cv2
import numpy as np
import pytest

from natadv_core import api
from natadv_core.attacks.instance import AttackInstance
from natadv_core.attacks.random_draw import random_draw
from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.lab import from_lab, to_lab
from natadv_core.legibility.measure import Legibility
from natadv_core.perturbations.bounded import polygon_cover
from natadv_core.perturbations.laser import Laser, colour
from natadv_core.perturbations.recolor import Recolour
from natadv_core.perturbations.reflect import Reflection
from natadv_core.perturbations.registry import GROUPS, REGISTRY
from natadv_core.perturbations.shadow import Shadow
from natadv_core.perturbations.views import View, seen_from
from tests.support import SPEED, load

CLEAN = load(SPEED).pixels
KINDS = GROUPS["weather"]
ALL = [kind.build(kind.default) for name, kind in REGISTRY.items() if kind.summary or name in KINDS]
every = pytest.mark.parametrize("perturbation", ALL, ids=lambda p: p.name)


def instance(perturbation, pixels=CLEAN, seed=0):
    return AttackInstance(
        Sample(pixels), SignImage.whole(pixels), perturbation, seed, Legibility(None)
    )


def painted(perturbation, pixels, *point):
    return instance(perturbation, pixels).renderer.render_one(
        np.float32([perturbation.strength, *point])
    )


def flat(value, side=200):
    return np.full((side, side, 3), value, np.uint8)


@every
@pytest.mark.parametrize("size", [(1, 1), (2, 90), (15, 15), (33, 47), (300, 200), (1300, 1300)])
def test_any_size_works(perturbation, size):
    image = random_draw(instance(perturbation, cv2.resize(CLEAN, size[::-1]))).image
    assert (image.shape, image.dtype) == ((*size, 3), np.uint8)


@every
def test_a_draw_shows_and_strength_0_does_not(perturbation):
    for seed in range(5):
        own = instance(perturbation, seed=seed)
        draw = random_draw(own)
        image, row = draw.image, draw.parameters
        assert (cv2.absdiff(image, CLEAN) > 2).mean() > 0.05
        assert np.array_equal(own.renderer.render_one(own.space.weaken(row, 0)), CLEAN)


@every
def test_it_scales_with_the_image(perturbation):
    row = random_draw(instance(perturbation)).parameters
    small, large = (
        cv2.resize(
            instance(perturbation, cv2.resize(CLEAN, (n, n))).renderer.render_one(row),
            (32, 32),
            interpolation=cv2.INTER_AREA,
        )
        for n in (128, 1024)
    )
    assert cv2.absdiff(small, large).mean() < 4


def test_a_shadow_scales_lightness_and_copies_every_other_pixel():
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    corner = (0, 0, 0.75, 0, 0, 0.75)  # its long side joins (0.5, 0) and (0, 0.5)
    assert np.array_equal(painted(Shadow(0.57), noise, *corner)[100:, 100:], noise[100:, 100:])
    before, after = (
        to_lab(x)[5, 5] for x in (flat(200), painted(Shadow(0.57), flat(200), *corner))
    )
    assert after[0] == pytest.approx(0.43 * before[0], abs=0.5)


@pytest.mark.parametrize(("softness", "side"), [(0.2, 16), (0.025, 64), (0.001, 512)])
def test_a_polygon_has_a_gaussian_edge(softness, side):
    corners, canvas = np.array([[-2, 5], [9, 3], [7, 11]]) / 16, np.zeros((side, side), np.uint8)
    cv2.fillConvexPoly(canvas, np.int32((corners * side - 0.5) * 16), 255, cv2.LINE_8, shift=4)
    expected = cv2.GaussianBlur(canvas, (0, 0), softness * side)
    assert cv2.absdiff(polygon_cover(corners, (side, side), softness), expected).max() <= 1


def test_a_shadow_on_a_large_photo_has_no_seams():
    noise = np.random.default_rng(0).integers(0, 256, (700, 600, 3), np.uint8)
    point = np.array([0.2, 0.3, 0.8, 0.4, 0.4, 0.8], np.float32)
    cover = polygon_cover(2 * point.reshape(3, 2) - 0.5, (700, 600), 0.025)[..., None] / 255
    dark = from_lab(to_lab(noise) * np.float32([0.5, 1, 1]))
    expected = cover * dark + (1 - cover) * noise
    assert np.abs(painted(Shadow(0.5), noise, *point) - expected).max() < 1


def test_a_shadow_off_the_sign_changes_nothing():
    assert np.array_equal(painted(Shadow(0.57), CLEAN, 0, 0, 0.1, 0, 0, 0.1), CLEAN)


def test_a_reflection_is_a_blend_and_can_darken():
    image = painted(Reflection(0.7), flat(200), 0.5, 0.5, 1, 1, 1, 0, 0, 0, 1 / 6, 1 / 3)
    assert image[100, 100].tolist() == pytest.approx([0.7 * 255 + 60, 60, 60], abs=1)
    assert (image[..., 1] < 130).mean() == pytest.approx(1.5 * 3**0.5 * 0.4**2, abs=0.03)


def test_a_laser_has_a_core_a_glow_and_an_end():
    column = painted(Laser(1), flat(0, 400), 265 / 370, 0, 0.5, 90 / 1590)[200:, 50, 0]
    assert column[[0, 9]].tolist() == [255, 255]  # 645 nm, level, with a core of 10 px
    assert column[20] == pytest.approx(255 * 100 / 20.5**2, abs=1)
    assert column[44] > 0 == column[45]


@pytest.mark.parametrize(
    ("wavelength", "expected"),
    [(410, (0.65 * 0.5, 0, 0.65)), (465, (0, 0.5, 1)), (545, (0.5, 1, 0)), (750, (0.3, 0, 0))],
)
def test_laser_colours(wavelength, expected):
    assert colour(wavelength) == pytest.approx(np.power(expected, 0.8))


def test_recolouring_gives_equal_pixels_equal_colours():
    image = random_draw(instance(Recolour(1), CLEAN // 64 * 64)).image
    pairs = np.unique(np.dstack([CLEAN // 64, image]).reshape(-1, 6), axis=0)
    assert len(pairs) == len(np.unique(pairs[:, :3], axis=0))


@pytest.mark.parametrize("kind", KINDS)
def test_weather_worsens_with_severity(kind):
    changes = [
        cv2.absdiff(random_draw(instance(REGISTRY[kind].build(n))).image, CLEAN).mean()
        for n in (1, 3, 5)
    ]
    assert 0 < changes[0] < changes[1] < changes[2]


@pytest.mark.parametrize("kind", [k for k in KINDS if REGISTRY[k].build(1).size])
def test_weather_is_seeded(kind):
    first, again, other = (
        random_draw(instance(REGISTRY[kind].build(3), seed=s)).image for s in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_brightness_adds_to_the_value_in_hsv():
    image = painted(REGISTRY["brightness"].build(2), flat((102, 51, 0), 4))
    assert image[0, 0].tolist() == pytest.approx([153, 76.5, 0], abs=0.6)


def test_glare_only_adds_light_and_most_near_the_sun():
    image = painted(REGISTRY["glare"].build(3), flat(110), 0, 1, 0)  # the sun is at the right
    assert image.min() > 110
    assert image[100, 184].min() > 250 > 150 > image[100, 0].max()


def test_dusk_is_darker_bluer_and_noisier():
    image = painted(REGISTRY["dusk"].build(3), flat(200), 0, 0, 0)
    red, _, blue = image.mean(axis=(0, 1))
    assert red + 5 < blue < 100
    assert 3 < image[..., 1].std() < 9


@pytest.mark.parametrize("kind", ["glare", "dusk"])
def test_bad_light_does_not_erase_a_dark_photo(kind):
    own = instance(REGISTRY[kind].build(3), CLEAN // 8)
    assert own.renderer.legibility(random_draw(own).image) > 0.6


def test_views_span_the_distances_and_keep_the_colours_in_order():
    views = list(seen_from(View.draw(np.random.default_rng(0), 20), flat((150, 80, 20), 500)))
    sides = sorted(len(view) for view in views)
    assert 24 <= sides[0] < 28 < 195 < sides[-1] <= 224
    assert all(view[5, 5, 0] > view[5, 5, 1] > view[5, 5, 2] for view in views)


def road(height, width):
    """A dark, blotchy scene with one small sign."""
    blotches = np.random.default_rng(0).integers(30, 50, (12, 20, 3), np.uint8)
    frame = cv2.resize(blotches, (width, height))
    frame[100:150, 100:150] = cv2.resize(CLEAN, (50, 50), interpolation=cv2.INTER_AREA)
    return frame


@pytest.mark.parametrize("kind", ["snow", "rain"])
@pytest.mark.parametrize("boxed", [False, True])
@pytest.mark.parametrize("size", [(800, 1360), (1200, 1200)])
def test_flakes_and_drops_in_a_frame_are_finer_than_its_signs(kind, boxed, size):
    box = (100, 100, 150, 150) if boxed else None
    grey = api.perturb(road(*size), kind, 3, box=box).image[200:, :, 1].astype(np.float32)
    grey -= cv2.blur(grey, (101, 101))
    assert grey.std() > 4
    assert cv2.blur(grey, (25, 25)).std() < 0.35 * grey.std()


def test_blur_spares_the_small_signs_of_a_frame_but_not_a_large_crop():
    def kept(image, side):
        before, after = (
            cv2.resize(x, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
            for x in (image, api.perturb(image, "blur", 3).image)
        )
        return abs(np.diff(after, axis=1)).max() / abs(np.diff(before, axis=1)).max()

    assert kept(road(800, 800), 800) > 0.5
    assert kept(cv2.resize(CLEAN, (900, 900)), 224) == pytest.approx(kept(CLEAN, 224), abs=0.08)
