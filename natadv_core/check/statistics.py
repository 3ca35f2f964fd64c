"""Intervals and tests that count a physical sign once, however many images or draws it has."""

import math
from collections.abc import Sequence

import numpy as np

from natadv_core.arrays import Floats

_Z = 1.96


def interval(hits: Floats, trials: Floats) -> tuple[float, float]:
    """Wilson's 95% interval for a share, from each group's counts.

    The sample size is the one at which independent trials would vary as much as the groups do.
    It is never more than the trials, and is the number of groups where nothing varies.
    """
    total, groups = float(trials.sum()), len(trials)
    share, size = float(hits.sum()) / total, float(groups)
    if 0 < share < 1 and groups > 1 and total > groups:
        variance = np.square(hits - share * trials).sum() / total**2 * groups / (groups - 1)
        misses = int(np.count_nonzero(hits < trials if share > 0.5 else hits > 0))
        # A handful of misses says little of how they cluster, so trust that only by degrees.
        estimate = min(total, share * (1 - share) / max(float(variance), 1e-12))
        size = min(estimate, groups + (estimate - groups) * misses / (misses + 5))
    return wilson(share, size)


def wilson(share: float, size: float) -> tuple[float, float]:
    spread = _Z * math.sqrt(share * (1 - share) / size + (_Z / size) ** 2 / 4)
    middle, scale = share + _Z**2 / 2 / size, 1 + _Z**2 / size
    return max(0.0, float(middle - spread) / scale), min(1.0, float(middle + spread) / scale)


def sign_test(worse: int, better: int) -> float:
    """The chance of so many being worse, if each were as likely to be better."""
    count = worse + better
    chance: float = sum(math.comb(count, k) for k in range(worse, count + 1)) / 2**count
    return chance


def holm(chances: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false alarm among all the tests stays at their level."""
    order = np.argsort(chances, kind="stable")
    adjusted = np.maximum.accumulate(np.array(chances)[order] * np.arange(len(order), 0, -1))
    values: list[float] = adjusted.clip(max=1)[np.argsort(order)].tolist()
    return values
