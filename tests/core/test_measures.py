import numpy as np
import pytest
from skimage.metrics import structural_similarity

from natadv_core.data.sign_image import SignImage
from natadv_core.legibility.measure import Legibility
from natadv_core.metrics.ssim import ssim
from tests.support import SPEED, load

CLEAN = load(SPEED).pixels
RADIUS = np.hypot(*(np.indices((256, 256)) - 127.5))
DISC = RADIUS < 105


@pytest.mark.parametrize("size", [(11, 11), (33, 47), (256, 200)])
def test_ssim_matches_scikit_image(size):
    before = CLEAN[-size[0] :, : size[1]]
    after = np.uint8((before + np.random.default_rng(0).normal(0, 20, before.shape)).clip(0, 255))
    expected = structural_similarity(
        before, after, channel_axis=2, gaussian_weights=True, use_sample_covariance=False
    )
    assert ssim(before, after) == pytest.approx(expected, abs=1e-4)


def test_ssim_counts_a_change_where_tiles_meet():
    before = np.tile(CLEAN, (2, 3, 1))
    after = before.copy()
    after[130:136, 258:264] = 0, 255, 0
    expected = structural_similarity(
        before, after, channel_axis=2, gaussian_weights=True, use_sample_covariance=False
    )
    assert 1 - ssim(before, after) == pytest.approx(1 - expected, rel=1e-2)


def test_ssim_of_an_image_smaller_than_the_window():
    assert ssim(CLEAN[:4, :7], CLEAN[:4, :7]) == pytest.approx(1, abs=1e-4)


def test_legibility_follows_its_definition():
    changed = CLEAN.copy()
    changed[100:140, 90:130] = (120, 60, 20)
    a, b = (image[RADIUS < 63] - image[RADIUS < 63].mean(axis=0) for image in (CLEAN, changed))
    k = 0.05 * CLEAN[DISC].var(axis=0).mean()
    expected = ((a * b).mean() + k) / np.sqrt(((a * a).mean() + k) * ((b * b).mean() + k))
    assert Legibility().of(SignImage(CLEAN, DISC))(changed) == pytest.approx(expected, abs=1e-3)


def test_fading_is_legible_and_hiding_the_symbol_is_not():
    legibility = Legibility().of(SignImage(CLEAN, DISC))
    assert legibility(CLEAN) == pytest.approx(1)
    assert legibility(CLEAN // 2 + 100) > 0.95
    assert legibility(np.where(RADIUS[..., None] < 70, np.uint8(200), CLEAN)) < 0.3
