"""Searching one sign at a perturbation's strengths, from the top down.

What is known of the sign decides which searches run and when they give up, never what they try.
The perturbation's own command therefore finds the same image again.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from natadv_core.arrays import Floats
from natadv_core.attacks.attack import AttackResult
from natadv_core.attacks.constraints import Constraints
from natadv_core.attacks.instance import AttackInstance
from natadv_core.attacks.random_draw import Draw
from natadv_core.attacks.runner import adaptive_attack
from natadv_core.models.scorer import Scorer
from natadv_core.perturbations.bounded import Bounded
from natadv_core.perturbations.registry import REGISTRY

_CLOSE, _CLOSE_DRAW = 0.45, 0.7  # shares of the clean margin that a search or a draw leaves
_UNMOVED_DISCOUNT = 0.4  # off a search's best pace, where no draw has lowered the margin


@dataclass(frozen=True)
class LadderSearch:
    """The searches of one model for one goal. A `ladder` has the lowest strength first."""

    model: Scorer
    budget: int
    judged: bool
    target: str | None = None
    clean: Floats | None = None
    """The model's scores for the clean sign, where they are known."""
    drawn: Mapping[float, float] = field(default_factory=dict)
    """By strength, the least share of the clean margin that a random draw has left.

    Draws say nothing of a target. Without them, every strength counts as promising.
    """

    def at_each(self, ladder: list[AttackInstance]) -> list[AttackResult]:
        return [self._run(instance, None) for instance in reversed(ladder)]

    def downward(self, ladder: list[AttackInstance]) -> list[AttackResult]:
        """Under a strength where the sign holds with room to spare, it searches only where a draw
        came close.

        A near miss goes on too, since a milder perturbation has more ways to stay legible.
        """
        results, fooled_at, goes_on = list[AttackResult](), float("inf"), True
        for instance in reversed(ladder):
            own = instance.perturbation
            left = min((s for at, s in self.drawn.items() if at <= own.strength), default=0)
            if own.strength >= fooled_at or not (goes_on or left < _CLOSE_DRAW):
                continue
            pace = REGISTRY[own.name].best_pace * (1 - _UNMOVED_DISCOUNT * left)
            results.append(result := self._run(instance, pace))
            goes_on = result.final.margin < _CLOSE * result.oracle.clean.margin or result.cramped
            if result.final.fools and (draw := as_draw(result)):
                fooled_at = draw.strength
        return results

    def _run(self, instance: AttackInstance, pace: float | None) -> AttackResult:
        limits = Constraints(self.budget, target=self.target, judged=self.judged, best_pace=pace)
        attack = adaptive_attack(instance.perturbation.name, self.model, limits)
        return attack.run(instance, clean=self.clean)


def has_choices(instance: AttackInstance) -> bool:
    """Blur has one image for each severity, which its draw has shown already."""
    return not isinstance(instance.perturbation, Bounded) or instance.perturbation.size > 0


def as_draw(result: AttackResult) -> Draw | None:
    """None if the search has nothing to show."""
    instance, row = result.instance, result.parameters
    return None if row is None else Draw(instance, result.image, row, instance.space.strength(row))
