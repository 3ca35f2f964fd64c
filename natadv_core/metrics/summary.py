"""Averages of a measure over fooled and held attacks, and how well it tells them apart."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from natadv_core.data.sample import Record

_Z = 1.96
_GROUPS = ("fooled", "held")


class Summary:
    """Gathers each metric's values by the status of their attack."""

    def __init__(self, metrics: Sequence[str]) -> None:
        self._values = {metric: defaultdict[str, list[float]](list) for metric in metrics}
        self._signs = {metric: defaultdict[str, set[str]](set) for metric in metrics}
        self.count = 0

    def add(self, record: Record, values: Mapping[str, float | None]) -> None:
        """Signs that were misread when clean were never attacked, and are left out."""
        attack = record.get("attack")
        status = str(attack.get("status") if isinstance(attack, dict) else None)
        self.count += 1
        for metric in self._values if status != "already_wrong" else ():
            if (value := values.get(metric)) is not None:
                self._values[metric][status].append(value)
                self._signs[metric][status].add(str(record.get("source", record.get("id"))))

    def rows(self) -> Iterator[Record]:
        for metric, groups in self._values.items():
            everything = [value for group in groups.values() for value in group]
            row: Record = {"metric": metric, "count": len(everything), "mean": _mean(everything)}
            for name in _GROUPS:
                row[name] = {"count": len(groups[name]), "mean": _mean(groups[name])}
            row |= {"auc": None, "interval": None}
            if groups["fooled"] and groups["held"]:
                area = auc(groups["fooled"], groups["held"])
                signs = (len(self._signs[metric][name]) for name in _GROUPS)
                row |= {"auc": round(area, 4), "interval": auc_interval(area, *signs)}
            yield row


def _mean(values: Sequence[float]) -> float | None:
    return round(math.fsum(values) / len(values), 4) if values else None


def auc(positives: Sequence[float], negatives: Sequence[float]) -> float:
    """The chance that a positive exceeds a negative, with a tie counting half."""
    ordered = np.sort(negatives)
    below = np.searchsorted(ordered, positives) + np.searchsorted(ordered, positives, "right")
    return float(below.mean() / 2 / len(negatives))


def auc_interval(area: float, positives: int, negatives: int) -> list[float]:
    """Newcombe's 95% score interval, which stays wide when a few samples happen to separate."""
    true = np.linspace(0, 1, 10_001)
    shape = (1 - true) / (2 - true) + true / (1 + true)
    variance = true * (1 - true) * (1 + ((positives + negatives) / 2 - 1) * shape)
    inside = true[abs(true - area) <= _Z * np.sqrt(variance / positives / negatives) + 1e-4]
    return [round(float(inside[0]), 4), round(float(inside[-1]), 4)]
