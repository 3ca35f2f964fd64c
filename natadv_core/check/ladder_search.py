"""Searching one sign at a perturbation's strengths, from the top down.

Each search starts afresh, so that the perturbation's own command finds the same image again.
"""

from dataclasses import dataclass

from natadv_core.attacks.adaptive.recombination import Additive
from natadv_core.attacks.attack import AttackResult
from natadv_core.attacks.constraints import Constraints
from natadv_core.attacks.instance import AttackInstance
from natadv_core.attacks.random_draw import Draw
from natadv_core.attacks.runner import adaptive_attack
from natadv_core.models.scorer import Scorer
from natadv_core.perturbations.bounded import Bounded

_CLOSE = 0.35  # of the clean margin


@dataclass(frozen=True)
class LadderSearch:
    """The searches of one model for one goal. A `ladder` has the lowest strength first."""

    model: Scorer
    budget: int
    judged: bool
    target: str | None = None

    def at_each(self, ladder: list[AttackInstance]) -> list[AttackResult]:
        return [self._run(instance, give_up=False) for instance in reversed(ladder)]

    def downward(self, ladder: list[AttackInstance]) -> list[AttackResult]:
        """It stops at a strength where the sign holds with room to spare.

        A near miss goes on, since a milder perturbation has more ways to stay legible.
        """
        results, fooled_at = list[AttackResult](), float("inf")
        for instance in reversed(ladder):
            if instance.perturbation.strength >= fooled_at:
                continue
            # Wear adds up patch by patch, and often gains little until late in a search.
            results.append(result := self._run(instance, not isinstance(instance.space, Additive)))
            close = result.final.margin < _CLOSE * result.oracle.clean.margin
            if result.final.fools and (draw := as_draw(result)):
                fooled_at = draw.strength
            elif not (close or result.cramped):
                break
        return results

    def _run(self, instance: AttackInstance, give_up: bool) -> AttackResult:
        limits = Constraints(self.budget, target=self.target, judged=self.judged, give_up=give_up)
        return adaptive_attack(instance.perturbation.name, self.model, limits).run(instance)


def has_choices(instance: AttackInstance) -> bool:
    """Blur has one image for each severity, which its draw has shown already."""
    return not isinstance(instance.perturbation, Bounded) or instance.perturbation.size > 0


def as_draw(result: AttackResult) -> Draw | None:
    """None if the search has nothing to show."""
    instance, row = result.instance, result.parameters
    return None if row is None else Draw(instance, result.image, row, instance.space.strength(row))
