import numpy as np
import pytest
from scipy.linalg import sqrtm

from natadv_core.metrics.distribution import compare_sets, frechet, kernel_distance


def normals(seed, *counts, width=16):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(count, width)) / np.arange(1, width + 1) ** 0.5 for count in counts]


@pytest.mark.parametrize("counts", [(20, 25), (20, 200), (300, 200)])
def test_frechet_matches_the_textbook_form(counts):
    a, b = normals(0, *counts)
    b = 1.5 * b + 0.3
    cov_a, cov_b = np.cov(a.T), np.cov(b.T)
    trace = np.trace(cov_a + cov_b - 2 * sqrtm(cov_a @ cov_b).real)
    assert frechet(a, b) == pytest.approx(np.sum((a.mean(0) - b.mean(0)) ** 2) + trace)


def test_few_samples_give_finite_values_and_a_set_is_at_zero_from_itself():
    a, b = normals(0, 10, 2, width=512)
    assert 0 < frechet(a, b) < np.inf
    assert compare_sets(a, a, 30, 0)["fid"] == 0
    assert compare_sets(a, b, 30, 0)["interval"] is None


def test_kid_and_its_error_match_their_definitions():
    def kid(a, b):
        aa, bb, ab = ((x @ y.T / 16 + 1) ** 3 for x, y in ((a, a), (b, b), (a, b)))
        return sum(k[~np.eye(len(k), dtype=bool)].mean() for k in (aa, bb)) - 2 * ab.mean()

    a, b = normals(1, 9, 12)
    variance = 8 * np.var([kid(np.delete(a, i, 0), b) for i in range(9)])
    variance += 11 * np.var([kid(a, np.delete(b, i, 0)) for i in range(12)])
    assert kernel_distance(a, b) == pytest.approx((kid(a, b), variance**0.5))


@pytest.mark.parametrize("shift", [0, 0.3])
def test_by_simulation_the_interval_covers_and_the_floor_is_the_bias(shift):
    pairs = [normals(seed, 30, 20, width=64) for seed in range(200)]
    runs = [compare_sets(a, b + shift, 60, 0) for a, b in pairs]
    mean = np.mean([run["fid"] for run in runs])
    assert 0.9 <= np.mean([run["interval"][0] <= mean <= run["interval"][1] for run in runs]) < 1
    assert all(run["interval"][0] <= run["fid"] <= run["interval"][1] for run in runs)
    bias = np.mean([frechet(a, b) for a, b in pairs])
    assert np.mean([run["floor"] for run in runs]) == pytest.approx(bias, rel=0.03)
