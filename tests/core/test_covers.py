"""Stickers, graffiti, snow, foliage and mud."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from natadv_core import api
from natadv_core.attacks.augmentation import Augmenter
from natadv_core.attacks.instance import AttackInstance
from natadv_core.attacks.random_draw import random_draw
from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.legibility.measure import Legibility
from natadv_core.perturbations.covers.stickers import stickers
from natadv_core.perturbations.registry import GROUPS, REGISTRY, USUAL
from tests.support import SPEED, load

every = pytest.mark.parametrize("name", GROUPS["cover"])
BLUE = (30, 60, 200)


def disc(height=200, width=200, colour=BLUE):
    y, x = (np.linspace(-1.1, 1.1, side) for side in (height, width))
    mask = np.hypot(y[:, None], x) <= 1
    sign = SignImage(np.where(mask[..., None], np.uint8(colour), np.uint8(128)), mask)
    vars(sign)["blur"] = 0.5  # a blank sign has no edges to estimate it from
    return sign


def instance(perturbation, sign, seed=0):
    return AttackInstance(Sample(sign.pixels), sign, perturbation, seed, Legibility(0))


def built(name, strength=None):
    return REGISTRY[name].build(REGISTRY[name].default if strength is None else strength)


def changed(perturbation, sign, seed=0, least=25):
    image = random_draw(instance(perturbation, sign, seed)).image
    return cv2.absdiff(image, sign.pixels).max(axis=2) > least


def opacity(perturbation, seed):
    """How much of each pixel is hidden, from one draw on signs of two colours."""
    red, pink = (instance(perturbation, disc(colour=(250, 0, blue)), seed) for blue in (0, 120))
    row = random_draw(red).parameters
    passed = cv2.absdiff(red.renderer.render_one(row), pink.renderer.render_one(row))[..., 2]
    return (1 - passed / 120) * red.sign.mask


def own_sticker(ratio, size=(60, 60), colour="white"):
    Image.new("RGB", size, colour).save("own.png")
    return stickers(ratio, [Path("own.png")])


@every
@pytest.mark.parametrize("size", [(1, 1), (2, 90), (15, 15), (33, 47), (300, 200)])
def test_any_size_and_strength_works(name, size):
    sign = SignImage.whole(cv2.resize(load(SPEED).pixels, size[::-1]))
    for strength in (1e-9, REGISTRY[name].limits[1]):
        image = random_draw(instance(built(name, strength), sign)).image
        assert (image.shape, image.dtype) == ((*size, 3), np.uint8)


@every
def test_it_is_seeded_and_stays_on_the_sign(name):
    sign = disc()
    first, again, other = (changed(built(name), sign, seed, least=0) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert not first[~sign.mask].any()
    assert not changed(built(name, 0), sign, least=0).any()
    assert not changed(built(name, 1e-6), sign).any()


@every
def test_the_strength_is_about_the_area_covered(name):
    """Overlaps take from it, and shadows add to it."""
    sign = disc()
    for ratio in REGISTRY[name].strengths:
        areas = [opacity(built(name, ratio), seed).sum() for seed in range(6)]
        assert np.mean(areas) / sign.mask.sum() == pytest.approx(ratio, rel=0.3)


@every
def test_a_thumbnail_shows_what_the_photo_will(name):
    own = instance(built(name), disc(700, 700))
    row, small = random_draw(own).parameters, own.renderer.thumbnail
    full = own.renderer.render_one(row)[own.sign.box]
    full = cv2.resize(full, small.sign.size, interpolation=cv2.INTER_AREA)
    error, effect = (
        cv2.absdiff(full, x).mean() for x in (small.render_one(row), small.sign.pixels)
    )
    assert error < 0.4 * effect


@pytest.mark.parametrize(
    ("name", "low"), [("sticker", True), ("mud", True), ("snowcap", False), ("foliage", False)]
)
def test_where_it_comes_from(name, low):
    rows = np.concatenate([changed(built(name), disc(), seed).nonzero()[0] for seed in range(12)])
    assert (rows.mean() - 100) * (1 if low else -1) > 10


def test_a_twig_crosses_the_rim():
    sign = disc()
    rim = sign.mask & ~cv2.erode(sign.mask.view(np.uint8), np.ones((5, 5))).view(bool)
    assert all(opacity(built("foliage"), seed)[rim].max() > 0.6 for seed in range(8))


def test_a_sticker_is_whole_and_foreshortened_on_a_turned_sign():
    sign = disc(300, 180)
    for seed in range(6):
        found = changed(own_sticker(0.03), sign, seed, least=90)
        *_, width, height = cv2.boundingRect(found.view(np.uint8))
        assert found.sum() / sign.mask.sum() == pytest.approx(0.03, rel=0.1)
        assert height / width == pytest.approx(300 / 180, rel=0.15)


def test_a_sticker_is_not_stretched_on_an_oblong_sign():
    sign = SignImage.whole(np.full((150, 300, 3), BLUE, np.uint8))
    *_, width, height = cv2.boundingRect(changed(own_sticker(0.03), sign, least=90).view(np.uint8))
    assert width == pytest.approx(height, abs=2)


def test_a_sticker_is_as_dark_as_its_photo():
    sign = disc(colour=(8, 15, 50))
    image = random_draw(instance(own_sticker(0.1), sign)).image
    assert 45 < image[sign.mask].min(axis=1).max() < 70


@pytest.mark.parametrize(("paint", "blue"), [((50, 58, 90), True), ((200, 170, 30), False)])
def test_white_paper_is_blue_in_blue_shade_but_not_yellow_on_a_yellow_sign(paint, blue):
    result = random_draw(instance(own_sticker(0.03), disc(colour=paint))).result()
    x, y = result.record["attack"]["pieces"][0]["center"]
    red, _, own = result.pixels[y, x].astype(int)
    assert own / red == pytest.approx(1.5 if blue else 1, rel=0.1)


def test_the_record_says_where_each_piece_is():
    sign = disc()
    result = random_draw(instance(own_sticker(0.15, colour="yellow"), sign)).result()
    pieces = result.record["attack"]["pieces"]
    assert sum(piece["ratio"] for piece in pieces) == pytest.approx(0.15, abs=0.001)
    assert {piece["design"] for piece in pieces} == {"own.png"}
    assert all(result.pixels[y, x, 0] > 150 for x, y in (piece["center"] for piece in pieces))


@every
def test_the_search_finds_what_random_draws_miss(name):
    """The model misreads once a spot left of the middle is covered."""
    sign, spot = disc(64, 64), np.s_[36:40, 14:18]

    def model(images):
        hidden = [cv2.absdiff(image[spot], sign.pixels[spot]).mean() for image in images]
        return np.array([(0, amount / 10 - 4) for amount in hidden])

    options = {"mask": sign.mask, "min_legibility": 0, "output": "logits", "label": 0}
    result = api.attack(model, sign.pixels, name, budget=150, **options)
    assert result.fooled
    assert result.record["attack"]["ratio"] <= REGISTRY[name].default


def test_snow_is_still_the_falling_kind_and_of_the_new_kinds_only_stickers_run_unasked():
    assert REGISTRY["snow"].whole_image
    assert {*GROUPS["cover"], "glare", "dusk"} & set(USUAL) == {"sticker"}


@pytest.mark.parametrize("kind", ["cover", *GROUPS["cover"]])
def test_training_gets_varied_copies_that_differ_on_the_sign_alone(kind):
    masker, generator = api.networks(os.getpid())
    sign = masker.sign(load(SPEED))[1].scaled(0.25)
    copies = Augmenter(generator).copies(kind, sign.pixels, sign, np.random.default_rng(0), 6)
    assert len({image.tobytes() for image in [*copies, sign.pixels]}) == 7
    assert not any((image != sign.pixels)[~sign.mask].any() for image in copies)
    if kind == "foliage":  # and not wear, as the other names would give
        assert all((cv2.subtract(x[..., 1], x[..., 0]) > 8).any() for x in copies)
