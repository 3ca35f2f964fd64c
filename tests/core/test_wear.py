import cv2
import numpy as np
import pytest

from natadv_core.attacks.instance import AttackInstance
from natadv_core.attacks.random_draw import random_draw
from natadv_core.choices import WEAR_KINDS
from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.legibility.measure import Legibility
from natadv_core.masks.masker import Masker
from natadv_core.metrics.ssim import ssim
from natadv_core.models.restoration import restore
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.wear.layers import EncodedSign, painter_of
from natadv_core.perturbations.wear.perturbation import Wear, make_wear
from natadv_core.perturbations.wear.surface import FIELDS, Surface
from natadv_core.runtime.session import Runtime
from tests.support import SPEED, STOP, load

GENERATOR = WearGenerator(Runtime())
CLEAN = load(SPEED).pixels
DISC = np.hypot(*(np.indices((256, 256)) - 127.5)) < 103


def worn(pixels=CLEAN, mask=DISC, alpha=0.8, kinds=WEAR_KINDS, seed=0, floor=None):
    instance = AttackInstance(
        Sample(pixels),
        SignImage(pixels, mask),
        Wear(GENERATOR, alpha, kinds),
        seed,
        Legibility(floor),
    )
    return random_draw(instance).result()


def change(result, clean=CLEAN):
    return np.abs(result.pixels.astype(int) - clean)


@pytest.mark.parametrize("seed", range(3))
def test_alpha_0_changes_nothing_and_more_alpha_ages_the_same_sign_further(seed):
    changes = [change(worn(alpha=alpha, seed=seed)) for alpha in (0, 0.4, 0.8, 1.2, 1.5)]
    assert not changes[0].any()
    assert (np.diff([c.mean() for c in changes]) > 0).all()
    assert np.corrcoef(changes[2][DISC].ravel(), changes[3][DISC].ravel())[0, 1] > 0.6
    assert not changes[-1][~DISC].any()


@pytest.mark.parametrize("kind", WEAR_KINDS)
def test_each_kind_shows_on_its_own(kind):
    for seed in range(3):
        assert (change(worn(kinds=[kind], seed=seed)).max(axis=2) > 10).sum() > 50


def test_red_fades_and_black_stays():
    faded = change(worn(alpha=1.2, kinds=["fade"])).mean(axis=2)
    red, black = DISC & (CLEAN[..., 0] > 150) & (CLEAN[..., 1] < 50), CLEAN.max(axis=2) < 35
    assert faded[red].mean() > 50
    assert faded[black & DISC].mean() < 2


def test_red_never_fades_past_grey():
    red = DISC & (CLEAN[..., 0] > 150) & (CLEAN[..., 1] < 50)
    red = cv2.erode(np.uint8(red), np.ones((5, 5))) > 0
    for seed in range(12):
        faded = worn(alpha=1.5, kinds=["fade"], seed=seed).pixels[red].astype(int)
        assert (faded[:, 0] - faded[:, 1:].max(axis=1)).min() > 10


def test_ink_flakes_off_before_the_white_does():
    def share(where):
        flaked = (change(worn(kinds=["peel"], alpha=1.2, seed=s)).max(axis=2) > 0 for s in range(6))
        return np.mean([own[where].mean() for own in flaked])

    assert share(DISC & (CLEAN.max(axis=2) < 60)) > 2 * share(DISC & (CLEAN.min(axis=2) > 180))


def test_rust_starts_at_the_rim_and_the_bolts():
    rust = sum(change(worn(kinds=["rust"], seed=s)).max(axis=2) > 25 for s in range(8))
    down, across = np.indices(DISC.shape) - 127.5
    rim, between = np.hypot(down, across) > 95, (np.hypot(down, across) < 80) & (abs(across) > 20)
    assert rust[DISC & rim].mean() > 10 * rust[between].mean()


def test_textures_are_foreshortened_on_a_turned_sign():
    def fineness(half_width):
        """Of the grain across the sign, over that down it."""
        down, across = np.indices((200, 200)) - 99.5
        sign = SignImage(CLEAN[:200, :200], np.hypot(down / 95, across / half_width) < 1)
        field = Surface.of(sign, np.random.default_rng(0)).fields[FIELDS.index("mottle")]
        return np.diff(field, axis=1).std() / np.diff(field, axis=0).std()

    assert fineness(50) > 1.3 * fineness(95)


@pytest.mark.parametrize("alpha", [0.8, 1.5])
def test_a_search_fades_the_whole_sign_and_leaves_no_lone_mark(alpha):
    space, rng = Wear(GENERATOR, alpha).space(SignImage(CLEAN, DISC)), np.random.default_rng(0)
    rows = space.start(rng, 8)
    for _ in range(30):
        moves = rng.normal(0, 3, rows.shape).astype(np.float32)
        for own in (rows := space.vary(rows[-1], rng, 8), space.moved(rows[0], moves)):
            exposure = alpha / (1 + np.exp(-own[:, 9:].reshape(8, 8, -1) - own[:, 1:9, None]))
            least, most = exposure.min(axis=2), exposure.max(axis=2)
            assert (least[:, 0] > 0.7 * most[:, 0]).all()
            assert (least > 0.09 * most).all()
            assert (most[:, 0] > np.minimum(0.7 * most[:, 1:].max(axis=1), 0.5)).all()


def test_a_soft_photo_wears_alike_on_its_smaller_copy():
    sign = SignImage(cv2.GaussianBlur(CLEAN, (0, 0), 2.5), DISC)
    style = GENERATOR.random_style(np.random.default_rng(1))[None]
    alphas = np.float32([[1.2] * 8, [0] * 8])
    quick, full = (
        [sign.with_patch(patch) for patch in paint(style.repeat(2, 0), alphas)]
        for paint in (
            painter_of(GENERATOR, sign, np.random.default_rng(0)),
            EncodedSign(GENERATOR, sign, np.random.default_rng(0)).paint,
        )
    )
    assert 0 < cv2.absdiff(quick[0], full[0]).mean() < cv2.absdiff(full[0], sign.pixels).mean() / 8
    assert np.array_equal(quick[1], sign.pixels)


def test_a_dark_sign_gets_dark_wear():
    dark = CLEAN // 6
    assert worn(dark, alpha=1.5).pixels[DISC].max() <= dark[DISC].max() + 8


def test_a_soft_sign_gets_soft_wear():
    def edginess(clean):
        results = (worn(clean, alpha=1.2, kinds=["peel", "rust"], seed=s) for s in range(4))
        changes = [np.float32(change(result, clean)) for result in results]
        return np.mean([np.abs(cv2.Laplacian(c, -1)).sum() / c.sum() for c in changes])

    assert edginess(cv2.GaussianBlur(CLEAN, (0, 0), 3)) < 0.4 * edginess(CLEAN)


def test_a_large_photo_and_its_small_copy_wear_alike():
    wear, size = Wear(GENERATOR, 1.2), (1700, 1700)
    mask = cv2.resize(np.uint8(DISC), size) > 0
    pixels = cv2.resize(CLEAN, size)
    instance = AttackInstance(Sample(pixels), SignImage(pixels, mask), wear, 0)
    row = instance.space.draw(instance.rng("style"))
    small = instance.renderer.scaled(200 / 1700).render_one(row)
    large = cv2.resize(instance.renderer.render_one(row), (200, 200), interpolation=cv2.INTER_AREA)
    assert np.abs(large.astype(int) - small).mean() < 4


@pytest.mark.parametrize("size", [(1, 1), (3, 40), (15, 15), (33, 47), (300, 2)])
def test_any_size_works(size):
    pixels = cv2.resize(CLEAN[60:200, 60:200], size[::-1])
    assert worn(pixels, np.ones(size, bool), alpha=1.5).pixels.shape == (*size, 3)


def test_a_style_that_would_hide_the_symbol_is_thinned():
    """On this sign the symbol is faint, so a little wear hides it."""
    pixels = cv2.resize(CLEAN, (128, 128), interpolation=cv2.INTER_AREA) // 8 + 150
    mask = DISC[::2, ::2].copy()
    raw, usual = (
        [worn(pixels, mask, seed=s, floor=floor).record["attack"] for s in range(30)]
        for floor in (0, None)
    )
    assert min(r["legibility"] for r in raw) < 0.8 <= min(r["legibility"] for r in usual)
    assert all(a == b for a, b in zip(raw, usual, strict=True) if a["legibility"] > 0.8)


@pytest.mark.parametrize(("floor", "lowered"), [(0.97, False), (0.9999, True)])
def test_a_floor_lowers_alpha_only_if_no_redraw_passes(floor, lowered):
    record = worn(alpha=1.5, floor=floor).record["attack"]
    assert record["legibility"] >= floor
    assert (record["alpha"] < 1.5) == lowered


@pytest.mark.parametrize("kind", ["fade", "grime"])
def test_a_faded_reference_fades_and_a_dirty_one_soils(kind):
    other = load(STOP)
    sign = Masker().sign(other)[1]
    reference = SignImage(worn(other.pixels, sign.mask, 1.2, [kind]).pixels, sign.mask)
    style = GENERATOR.style_of(reference)
    assert WEAR_KINDS[style.argmax()] == kind
    like = make_wear(0.8, GENERATOR, None, reference)
    image = random_draw(
        AttackInstance(Sample(CLEAN), SignImage(CLEAN, DISC), like, 0, Legibility(None))
    ).image
    shift, white = image.astype(int) - CLEAN, DISC & (CLEAN.min(axis=2) > 180)
    assert (shift[DISC].mean() > 5) == (kind == "fade")
    assert (shift[white].mean() < -5) == (kind == "grime")


def test_restoring_undoes_wear_and_leaves_a_clean_sign_alone():
    clean = cv2.resize(CLEAN, (128, 128), interpolation=cv2.INTER_AREA)
    mask = DISC[::2, ::2].copy()
    aged = [worn(clean, mask, seed=seed).pixels for seed in range(6)]
    restored = [restore(GENERATOR, SignImage(pixels, mask)) for pixels in aged]
    before, after = (np.mean([1 - ssim(clean, x) for x in images]) for images in (aged, restored))
    assert after < 0.7 * before
    assert np.array_equal(restored[0][~mask], clean[~mask])
    assert ssim(clean, restore(GENERATOR, SignImage(clean, mask))) > 0.97


def test_blur_is_measured_in_pixels():
    assert SignImage(cv2.GaussianBlur(CLEAN, (0, 0), 2.5), DISC).blur == pytest.approx(2.5, abs=0.6)
