"""FID and KID between two sets of features, with what is needed to read them honestly."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.data.sample import Record

type Spread = Callable[[Callable[[Generator], float], Iterable[Generator]], Iterable[float]]
"""`map`, or a parallel one."""

LEAST_FOR_INTERVAL = 5
_LEFT_OUT = 0.1
_BLOCK = 2048


def frechet(a: Floats, b: Floats) -> float:
    """With centred, scaled rows A and B, the trace of the root is the nuclear norm of A Bᵀ."""
    root_a, root_b = _covariance_root(a), _covariance_root(b)
    shared = np.linalg.svd(root_a @ root_b.T, compute_uv=False).sum()
    shift = a.mean(axis=0) - b.mean(axis=0)
    total = shift @ shift + np.vdot(root_a, root_a) + np.vdot(root_b, root_b)
    return max(0.0, float(total - 2 * shared))


def _covariance_root(features: Floats) -> Floats:
    """A matrix R with RᵀR the covariance, and no more rows than it needs."""
    centred = (features - features.mean(axis=0)) / np.sqrt(len(features) - 1)
    if len(centred) <= 2 * centred.shape[1]:
        return np.asarray(centred)
    values, vectors = np.linalg.eigh(centred.T @ centred)
    return np.asarray((vectors * np.sqrt(values.clip(0))).T)


def kernel_distance(a: Floats, b: Floats) -> tuple[float, float]:
    """KID, the unbiased MMD² under the cubic kernel on all samples, and its jackknife error."""
    estimate, variance = 0.0, 0.0
    for own, other in ((a, b), (b, a)):
        n = len(own)
        within = (_kernel_sums(own, own) - (np.vecdot(own, own) / own.shape[1] + 1) ** 3) / (n - 1)
        across = _kernel_sums(own, other) / len(other)
        estimate += within.mean() - across.mean()
        if n > 2:
            variance += (n - 1) * np.var(2 * across / (n - 1) - 2 * within / (n - 2))
    return float(estimate), float(np.sqrt(variance))


def _kernel_sums(rows: Floats, columns: Floats) -> Floats:
    sums = []
    for start in range(0, len(rows), _BLOCK):
        linear = rows[start : start + _BLOCK] @ columns.T / rows.shape[1] + 1
        sums.append(np.vecdot(linear * linear, linear))
    return np.concatenate(sums)


def usual_resamples(a: Floats, b: Floats) -> int:
    """One resample costs the cube of the smaller of the sample count and the feature width."""
    rank = min(len(a), len(b), a.shape[1])
    return 1000 if rank <= 256 else 300 if rank <= 600 else 60


def compare_sets(a: Floats, b: Floats, resamples: int, seed: int, spread: Spread = map) -> Record:
    """The resamples go in thirds: to the variance from A, to that from B, and to the floor."""
    a, b = a.astype(float), b.astype(float)
    fid, (kid, kid_error) = frechet(a, b), kernel_distance(a, b)
    record: Record = {"fid": _rounded(fid), "interval": None, "floor": None}
    record |= {"kid": _rounded(kid), "kid_interval": None, "resamples": 0}
    if min(len(a), len(b)) < LEAST_FOR_INTERVAL:
        return record
    for_a, for_b, for_floor = (np.random.default_rng(seed).spawn(resamples)[k::3] for k in range(3))
    variance = _jackknife(a, b, for_a, spread) + _jackknife(b, a, for_b, spread)
    quantile = 1.96 + 2.5 / (min(len(a), len(b), len(for_b)) - 2)  # Student's t, to within 3%
    reach, kid_reach = quantile * variance**0.5, quantile * kid_error
    return record | {
        "interval": [_rounded(max(0, fid - reach)), _rounded(fid + reach)],
        "floor": _rounded(_floor(a, b, for_floor, spread)),
        "kid_interval": [_rounded(kid - kid_reach), _rounded(kid + kid_reach)],
        "resamples": resamples,
    }


def _jackknife(own: Floats, other: Floats, draws: list[Generator], spread: Spread) -> float:
    """The variance that sampling `own` gives FID, by leaving out a tenth of it at a time.

    A bootstrap would repeat images, which lowers the rank and shifts every resample upward.
    """
    out = max(1, round(_LEFT_OUT * len(own)))
    values = list(spread(lambda rng: frechet(own[rng.permutation(len(own))[out:]], other), draws))
    return float((len(own) - out) / out * np.var(values, ddof=1))


def _floor(a: Floats, b: Floats, draws: list[Generator], spread: Spread) -> float:
    """The mean FID of sets of these sizes from one source: both sets, centred and dealt anew."""
    pool = np.concatenate([(x - x.mean(axis=0)) * np.sqrt(len(x) / (len(x) - 1)) for x in (a, b)])

    def dealt(rng: Generator) -> float:
        return frechet(*np.split(pool[rng.permutation(len(pool))], [len(a)]))

    return float(np.mean(list(spread(dealt, draws))))


def _rounded(value: float) -> float:
    return float(f"{value:.6g}") if abs(value) > 1e-9 else 0.0
