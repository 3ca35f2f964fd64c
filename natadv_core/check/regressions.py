"""Whether a model has got worse, from its results and a baseline's on the same images."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from natadv_core.check.outcomes import CLEAN
from natadv_core.check.report import Rule
from natadv_core.check.statistics import holm, sign_test
from natadv_core.text import counted, listed

LEVEL = 0.05
_EPSILON = 1e-9
_ALL = "all attacks"


@dataclass(frozen=True)
class Tolerance:
    """How far one kind of accuracy may fall. docs/check.md has the table."""

    significant: float
    """A significant drop fails from this size. Two trainings of one network differ by less."""
    large: float
    """A drop of this size fails, significant or not."""
    images: int
    """A large drop must also come to this many images."""


TOLERANCES = {
    "clean": Tolerance(0, 0.1, 2),
    "typical": Tolerance(0.05, 0.15, 3),
    "worst": Tolerance(0.1, 0.25, 4),
}
_CLASS_DROP, _CLASS_IMAGES = 0.3, 3


def regression_rules(model: str, paired: dict[str, pd.DataFrame], budget: int) -> Iterator[Rule]:
    """`paired` has, for typical and for worst, a row per image and test with `new` and `old`."""
    typical = paired["typical"]
    clean, perturbed = typical[typical.attack == CLEAN], typical[typical.attack != CLEAN]
    measures = [("clean accuracy", "clean", clean)]
    for kind, title, rows in (
        ("typical", "typical", perturbed),
        ("worst", "worst case", paired["worst"]),
    ):
        parts = {str(attack): part for attack, part in rows.groupby("attack", sort=False)}
        parts |= {_ALL: rows} if len(parts) > 1 else {}
        measures += [(f"{attack}, {title}", kind, part) for attack, part in parts.items()]
    changes = [Change(rows) for _, _, rows in measures]
    chances = holm([sign_test(change.worse, change.better) for change in changes])
    for (name, kind, _), change, chance in zip(measures, changes, chances, strict=True):
        limit = TOLERANCES[kind]
        least = limit.significant / (2 if name.startswith(_ALL) else 1)  # that mean varies less
        significant = chance <= LEVEL and change.drop + _EPSILON >= least
        passed = not (significant or change.is_at_least(limit.large, limit.images))
        effort = f" at {budget} queries" if kind == "worst" else ""
        message = (
            f"{change.new:.1%}, from {change.old:.1%}{effort}: worse on "
            f"{counted(change.worse, 'sign')} and better on {change.better} (p = {chance:.2g})"
        )
        signs, classes = ([], []) if passed else change.culprits()
        message += "" if passed else f". Classes: {listed(classes)}. Images: {listed(signs)}"
        yield Rule(model, f"no regression in {name}", passed, message, "regression", signs, classes)
    yield _class_rule(model, {"clean": clean, "typical": perturbed})


class Change:
    """How one accuracy moved. An image counts by its mean over the tests given."""

    def __init__(self, rows: pd.DataFrame) -> None:
        images = rows.groupby(["id", "key", "group", "label"], sort=False)[["new", "old"]].mean()
        self._losses = images.old - images.new
        self.new, self.old, self.images = images.new.mean(), images.old.mean(), len(images)
        self.drop = self.old - self.new
        groups = self._losses.groupby("group").sum()
        self.worse, self.better = int((groups > _EPSILON).sum()), int((groups < -_EPSILON).sum())
        """Counts of physical signs."""

    def is_at_least(self, drop: float, images: int) -> bool:
        return bool(self.drop + _EPSILON >= max(drop, images / self.images))

    def culprits(self) -> tuple[list[str], list[str]]:
        """The images and the classes that got worse, the most first."""
        signs, classes = (self._losses.groupby(by, sort=False).sum() for by in ("id", "label"))
        return _losers(signs), _losers(classes)


def _losers(losses: pd.Series[float]) -> list[str]:
    return list(losses[losses > _EPSILON].sort_values(ascending=False, kind="stable").index)


def _class_rule(model: str, cases: dict[str, pd.DataFrame]) -> Rule:
    """A rare class can be lost whole without moving any overall figure."""
    lost, signs = dict[str, str](), list[str]()
    for case, rows in cases.items():
        for label, own in rows.groupby("label", sort=False):
            change = Change(own)
            gone = change.new == 0 and change.is_at_least(0, 2)
            if label not in lost and (gone or change.is_at_least(_CLASS_DROP, _CLASS_IMAGES)):
                lost[str(label)] = f"{label} ({case} {change.new:.0%}, from {change.old:.0%})"
                signs += change.culprits()[0]
    message = f"{listed(list(lost.values()))}. Images: {listed(signs)}" if lost else "none is"
    return Rule(model, "no class is lost", not lost, message, "regression", signs, list(lost))
