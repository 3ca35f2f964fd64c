import numpy as np
import pytest

from natadv_core.metrics.comparison import compare_pair
from natadv_core.metrics.pattern import orientation_entropy, psnr, regions

GREY = np.full((64, 64, 3), 100, np.uint8)


def test_psnr():
    assert psnr(GREY, GREY + 10) == pytest.approx(20 * np.log10(25.5))


def test_entropy_runs_from_stripes_to_noise():
    rows, columns = np.indices((64, 64))
    across, down = (np.uint8(20 * (axis // 4 % 2))[..., None] for axis in (columns, rows))
    noise = np.random.default_rng(0).integers(0, 40, GREY.shape, np.uint8)
    assert orientation_entropy(GREY, GREY + across) == pytest.approx(0, abs=1e-6)
    assert orientation_entropy(GREY, GREY + across + down) == pytest.approx(1, abs=1e-6)
    assert orientation_entropy(GREY, GREY + noise) == pytest.approx(np.log2(36), abs=0.05)
    assert orientation_entropy(GREY, GREY + 5) is None


def test_regions_of_a_bar_and_a_square():
    changed = GREY + 10  # at the threshold, so not a change
    changed[2:6, 2:14, 0], changed[30:34, 30:34] = 0, 255
    expected = {"coverage": 64 / 4096, "largest_region": 0.75, "elongation": 0.75 * 9 + 0.25}
    assert regions(GREY, changed, 10) == pytest.approx(expected)


def test_equal_images_give_nulls_not_nan():
    assert compare_pair(GREY, GREY, np.ones((64, 64), bool), 10) == {
        **{"ssim": 1, "legibility": 1, "coverage": 0},
        **dict.fromkeys(("psnr", "entropy", "largest_region", "elongation")),
    }
