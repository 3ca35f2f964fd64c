import numpy as np
import pytest
from scipy.stats import binomtest

from natadv_core.check.statistics import holm, interval, sign_test


@pytest.mark.parametrize(("hits", "total"), [(0, 20), (7, 20), (59, 59), (1, 1), (280, 300)])
def test_independent_images_get_wilsons_interval(hits, total):
    expected = binomtest(hits, total).proportion_ci(method="wilson")
    found = interval(np.arange(total) < hits, np.ones(total))
    assert found == pytest.approx(tuple(expected), abs=1e-4)


def test_frames_of_one_sign_count_once():
    signs = np.arange(20) < 14
    assert interval(30 * signs, np.full(20, 30)) == pytest.approx(
        interval(signs, np.ones(20)), abs=0.01
    )


@pytest.mark.parametrize(("a", "b"), [(0.4, 0.1), (9, 1), (30, 20), (2, 0.04)])
def test_the_interval_covers_when_some_signs_are_harder(a, b):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        low, high = interval(rng.binomial(3, rng.beta(a, b, 60)), np.full(60, 3))
        covered += low <= a / (a + b) <= high
    assert covered >= 935


def test_the_sign_test():
    assert sign_test(0, 0) == 1
    assert sign_test(5, 0) == 1 / 32
    assert sign_test(900, 800) == pytest.approx(binomtest(900, 1700, alternative="greater").pvalue)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
