"""What the images that a check did not reach could do to its figures."""

from functools import cached_property

import msgspec
import pandas as pd

from natadv_core.check.outcomes import CLEAN, outcome_table
from natadv_core.check.report import Rule, Sign, Test
from natadv_core.check.schedule import Unchecked
from natadv_core.check.statistics import wilson

_EPSILON = 1e-9


class Remainder:
    """One model's unchecked images, beside its results on the checked ones.

    If `certain`, each of them may pass or fail. Otherwise they are taken to do as the checked
    images of their class did, within a 95% interval.
    """

    def __init__(
        self, signs: list[Sign], images: list[Unchecked], model: int, *, certain: bool
    ) -> None:
        self.images, self._signs, self._model, self._certain = images, signs, model, certain
        known = [(image.truths[model], image.group) for image in images if image.truths]
        self._known = pd.DataFrame(known, columns=["class", "group"])
        self._unread = len(images) - len(known)

    @cached_property
    def checked(self) -> pd.DataFrame:
        return outcome_table(self._signs, self._model)

    def may_hold(self, index: int) -> bool:
        """Whether an image of that class may be among them."""
        return bool(self._unread or (self._known["class"] == index).any())

    def decide(
        self,
        rule: Rule,
        floor: float,
        case: str,
        *,
        test: Test | None = None,
        index: int | None = None,
    ) -> Rule:
        """`rule` is a floor on the `case` (clean, typical or worst), of one test or one class."""
        if not (self.images if index is None else self.may_hold(index)):
            return rule
        rows, known = self.checked, self._known
        rows = rows[(rows.attack == CLEAN) == (case == "clean")]
        if test is not None:
            rows = rows[(rows.attack == test.attack) & (rows.strength == test.strength)]
        if index is not None:
            rows, known = rows[rows["class"] == index], known[known["class"] == index]
        low, high = self._bounds(rows, "typical" if case == "clean" else case, known)
        message = f"{rule.message}; all images would give {low:.1%} to {high:.1%}"
        rule = msgspec.structs.replace(rule, message=message)
        stands = low >= floor if rule.passed else high < floor - _EPSILON
        return rule if stands else rule.undecided()

    def _bounds(self, rows: pd.DataFrame, column: str, known: pd.DataFrame) -> tuple[float, float]:
        """Of the accuracy over all images, checked or not."""
        checked = len(rows) / len(rows[["attack", "strength"]].drop_duplicates())
        hits, total = rows[column].mean() * checked, checked + len(known) + self._unread
        foreseen = known[known["class"].isin([] if self._certain else rows["class"])]
        low, high = (len(foreseen) * end for end in _forecast(rows, column, foreseen))
        unforeseen = total - checked - len(foreseen)
        return (hits + low) / total, (hits + high + unforeseen) / total


def _forecast(rows: pd.DataFrame, column: str, waiting: pd.DataFrame) -> tuple[float, float]:
    """The accuracy to expect of the `waiting` images.

    Classes were checked evenly, so each is weighted by how many of its images are waiting. The
    sample size is Kish's, over physical signs, and allows for the luck of the waiting ones too.
    """
    if waiting.empty:
        return 0, 1
    by_class = waiting["class"].value_counts() / rows["class"].value_counts()
    weights = rows["class"].map(by_class).fillna(0)
    by_sign = weights.groupby(rows.group).sum() / weights.sum()
    size = 1 / ((by_sign**2).sum() + 1 / waiting.group.nunique())
    return wilson(min(1, (weights * rows[column]).sum() / weights.sum()), size)
