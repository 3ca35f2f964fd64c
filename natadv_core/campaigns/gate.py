"""The rules of a check: floors on accuracy."""

from collections.abc import Iterator

from natadv_core.campaigns.report import ModelReport, Rate, Rule
from natadv_core.campaigns.settings import AttackSettings, Settings


def accuracy_rules(model: ModelReport, settings: Settings) -> Iterator[Rule]:
    """A floor applies at each strength. `min_accuracy` is for clean signs and for random draws."""
    if (floor := _first(settings.min_clean_accuracy, settings.min_accuracy)) is not None:
        yield _rule(model, "clean accuracy", model.clean, floor)
    for test in model.tests:
        own, name = (
            settings.attack.get(test.attack, AttackSettings()),
            f"{test.attack} {test.strength:g}",
        )
        if (floor := _first(own.min_accuracy, settings.min_accuracy)) is not None:
            yield _rule(model, f"{name}, typical accuracy", test.typical, floor)
        if (floor := _first(own.min_worst_accuracy, settings.min_worst_accuracy)) is not None:
            yield _rule(model, f"{name}, worst-case accuracy", test.worst, floor)


def _first(specific: float | None, general: float | None) -> float | None:
    return general if specific is None else specific


def _rule(model: ModelReport, name: str, rate: Rate, floor: float) -> Rule:
    passed = rate.correct / rate.total >= floor
    relation = "meets" if passed else "is under"
    message = f"{rate.accuracy:.1%} ({rate.correct} of {rate.total}) {relation} {100 * floor:g}%"
    return Rule(model.name, name, passed, message)
