"""How well a recipe for preprocessing fits labelled images, and whether another fits better."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from natadv_core.arrays import Mask
from natadv_core.models.spec import Spec

SEARCHED = (
    *("channels", "range", "mean", "std", "resize", "size", "crop", "fit", "max_size", "boxes"),
    *("equalize", "clip_limit", "tiles"),
)
"""The keys of a spec that make its recipe."""
SIGNIFICANT = 1.96
"""The lead, in standard deviations, that chance gives one time in twenty."""
_NAMED_RIVALS = 3

type RecipeMap = Callable[[Callable[[Spec], Any], Iterable[Spec]], Iterable[Any]]
"""`map`, or a parallel one."""


@dataclass(frozen=True, eq=False)
class RecipeScore:
    """How well a model reads the signs under one recipe."""

    spec: Spec
    right: Mask
    """For each sign, whether it was read correctly."""
    loss: float
    """It settles ties: the trained recipe tends to be the surest."""

    @property
    def correct(self) -> int:
        return int(self.right.sum())

    @property
    def unbeatable(self) -> bool:
        """Whether not even a recipe that read every sign would lead it significantly."""
        return math.sqrt(len(self.right) - self.correct) < SIGNIFICANT

    def lead(self, other: RecipeScore) -> float:
        """McNemar's z: only the signs that just one of the two reads correctly count."""
        differing = int((self.right != other.right).sum())
        return (self.correct - other.correct) / math.sqrt(differing or 1)


@dataclass(frozen=True)
class BestRecipe:
    """What the search for a spec found."""

    best: RecipeScore
    rivals: list[RecipeScore]
    """Other recipes that these signs cannot tell from the best."""

    @property
    def tally(self) -> str:
        signs = "images" if self.best.spec.fit is None else "signs"
        return f"{self.best.correct} of {len(self.best.right)} {signs}"

    def differences(self) -> list[str]:
        """Each rival in words. One in channels or scaling matters more than another resize."""
        spec = self.best.spec
        rivals = sorted(self.rivals, key=lambda t: (t.spec.resize != spec.resize, -t.correct))
        return [f"{rival.correct} with {changes(spec, rival.spec)}" for rival in rivals]

    def doubt(self) -> str | None:
        """For the spec to keep."""
        if not (rivals := self.differences()):
            return None
        rest = len(rivals) - _NAMED_RIVALS
        named = "; ".join(rivals[:_NAMED_RIVALS] + [f"and {rest} more"] * (rest > 0))
        return f"it reads {self.tally}, too few to rule out {named}"


def changes(spec: Spec, other: Spec) -> str:
    """In words, what the other recipe does differently. Empty if they are the same."""
    changed = ((k, getattr(other, k)) for k in SEARCHED if getattr(other, k) != getattr(spec, k))
    return ", ".join(f"no {key}" if to is None else f"{key} {to}" for key, to in changed)
