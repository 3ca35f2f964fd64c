"""Statistics of several people's ratings of the same images."""

from collections.abc import Hashable, Sequence

import numpy as np

from natadv_core.arrays import Floats


def agreement(units: Sequence[Sequence[int]]) -> tuple[float | None, float | None]:
    """The share of pairs of ratings that are equal, and Krippendorff's ordinal alpha.

    A unit is the ratings of one image; those with only one say nothing. On two values the ordinal
    alpha is the nominal one. It is None where all ratings are the same.
    """
    units = [unit for unit in units if len(unit) > 1]
    if not units:
        return None, None
    values = sorted({value for unit in units for value in unit})
    counts = np.array([[unit.count(value) for value in values] for unit in units], float)
    weighted = counts / (counts.sum(axis=1, keepdims=True) - 1)
    coincidences = weighted.T @ counts - np.diag(weighted.sum(axis=0))
    totals = counts.sum(axis=0)
    equal = float(np.trace(coincidences) / totals.sum())
    if len(values) == 1:
        return equal, None
    ranks = totals.cumsum() - totals / 2
    distances = np.subtract.outer(ranks, ranks) ** 2
    by_chance = totals @ distances @ totals / (totals.sum() - 1)
    return equal, float(1 - (coincidences * distances).sum() / by_chance)


def mean_interval(
    values: Floats, signs: Sequence[Hashable], reviewers: Sequence[Hashable]
) -> tuple[float, float] | None:
    """A 95% interval for the mean, were both the signs and the reviewers drawn again.

    The variances between signs and between reviewers are added, with Satterthwaite's degrees of
    freedom. With one reviewer it speaks for that person alone, and with one sign it is None.
    """
    if len(set(signs)) < 2:
        return None
    mean = float(values.mean())
    parts = [_clustered(values - mean, own) for own in (signs, reviewers) if len(set(own)) > 1]
    if (variance := sum(part for part, _ in parts)) == 0:
        return mean, mean
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    reach = _student(freedom) * variance**0.5
    return mean - reach, mean + reach


def _clustered(residuals: Floats, clusters: Sequence[Hashable]) -> tuple[float, int]:
    """The cluster-robust variance of a mean, and its degrees of freedom."""
    numbers = {cluster: number for number, cluster in enumerate(dict.fromkeys(clusters))}
    sums = np.bincount([numbers[cluster] for cluster in clusters], residuals)
    degrees = len(sums) - 1
    return float(sums @ sums) / len(residuals) ** 2 * len(sums) / degrees, degrees


def _student(freedom: float) -> float:
    """The 97.5% point of Student's t. As an angle, atan(t / sqrt(n)), its density is cos^(n-1)."""
    edges = np.linspace(0, np.pi / 2, 20_001)
    mass = (np.cos((edges[1:] + edges[:-1]) / 2) ** max(freedom - 1, 0)).cumsum()
    return float(freedom**0.5 * np.tan(np.interp(0.95 * mass[-1], mass, edges[1:])))
