"""The rules of a check: floors on accuracy, and misreadings that may never happen."""

from collections.abc import Iterator
from functools import partial

from natadv_core.check.remainder import Remainder
from natadv_core.check.report import ClassResult, Failure, ModelReport, Rate, Rule, Test
from natadv_core.check.settings import AttackSettings, ClassSettings, Settings
from natadv_core.errors import InputError
from natadv_core.models.labels import Classes
from natadv_core.text import counted, listed

_LEAST_APPLIED = 0.25  # of a test's strength. Under it, the draws are close to clean images.


class Rules:
    """The settings' rules for one model. A floor of 0 could not fail, so it is no rule."""

    def __init__(self, settings: Settings, name: str, classes: Classes) -> None:
        self._settings, self._name, self._names = settings, name, classes.names
        try:
            self._floors = {classes.index(label): own for label, own in settings.classes.items()}
            self._critical = [
                (classes.index(label), None if read_as is None else classes.index(read_as))
                for label, read_as in settings.critical_misreadings()
            ]
        except InputError as error:
            raise InputError(f"in the rules for {name}, {error}") from error
        if len(self._floors) < len(settings.classes):
            raise InputError("two [class] tables name the same class; merge them")
        if any(truth == read for truth, read in self._critical):
            raise InputError(
                "a critical pair names one class twice; give the true class, then another"
            )

    def is_critical(self, truth: int, read: int) -> bool:
        return (truth, None) in self._critical or (truth, read) in self._critical

    def judge(self, model: ModelReport, failures: list[Failure], rest: Remainder) -> Iterator[Rule]:
        """`failures` are the model's own, and `rest` the images that were not checked."""
        results = {own.index or 0: own for own in model.classes}
        for truth, read in dict.fromkeys(self._critical):
            if truth in results or rest.may_hold(truth):
                rule = self._critical_rule(truth, read, failures)
                yield rule.undecided() if rule.passed and rest.may_hold(truth) else rule
        settings = self._settings
        if floor := _first(settings.min_clean_accuracy, settings.min_accuracy):
            rule = self._floor("clean accuracy", model.clean, floor)
            yield rest.decide(rule, floor, "clean")
        for test in model.tests:
            title, (typical, worst) = f"{test.attack} {test.strength:g}", self._test_floors(test)
            if typical:
                applied = f", at a mean strength of {test.applied:.2g}" if test.weakened else ""
                rule = self._floor(f"{title}, typical accuracy", test.typical, typical, applied)
                yield rest.decide(rule, typical, "typical", test=test)
            if worst:
                budget = f", at {test.method.budget} queries"
                rule = self._floor(f"{title}, worst-case accuracy", test.worst, worst, budget)
                yield rest.decide(rule, worst, "worst", test=test)
        for index in filter(lambda i: i in results or rest.may_hold(i), range(len(self._names))):
            yield from self._class_rules(index, results.get(index), rest)

    def problems(self, model: ModelReport, rest: Remainder) -> Iterator[str]:
        """Why some rule could not have failed."""
        named = {truth for truth, _ in self._critical}
        named |= {index for index, own in self._floors.items() if own.any_floor}
        for index in sorted(named - {own.index for own in model.classes}):
            if not rest.may_hold(index):
                label = self._names[index]
                yield f"class {label} has a rule, but no image; add some, or drop the rule"
        for test in model.tests:
            applied = test.strength if test.applied is None else test.applied
            if applied < _LEAST_APPLIED * test.strength and any(self._test_floors(test)):
                yield (
                    f"{test.attack} {test.strength:g} leaves signs legible only at {applied:.2g}, "
                    "so its rule tests nothing; lower that strength, or `min_legibility=`"
                )

    def _test_floors(self, test: Test) -> tuple[float | None, float | None]:
        settings, own = self._settings, self._settings.attack.get(test.attack, AttackSettings())
        typical = _first(own.min_accuracy, settings.min_accuracy)
        return typical, _first(own.min_worst_accuracy, settings.min_worst_accuracy)

    def _floor(self, name: str, rate: Rate, floor: float, aside: str = "") -> Rule:
        passed = rate.correct / rate.total >= floor
        figure = f"{rate.accuracy:.1%} ({rate.correct} of {rate.total})"
        return Rule(self._name, name, passed, f"{figure} {_relation(passed, floor)}{aside}")

    def _class_rules(
        self, index: int, result: ClassResult | None, rest: Remainder
    ) -> Iterator[Rule]:
        """Without a `result`, none of the class's images has been checked yet."""
        own, settings = self._floors.get(index, ClassSettings()), self._settings
        usual, label = _first(own.min_accuracy, settings.min_class_accuracy), self._names[index]
        for case, name, floor, aside in (
            ("clean", "clean", _first(own.min_clean_accuracy, usual), ""),
            ("typical", "typical", usual, ", over all tests"),
            ("worst", "worst-case", own.min_worst_accuracy, f", at {settings.budget} queries"),
        ):
            rule = partial(Rule, self._name, f"class {label}, {name} accuracy", kind="class")
            if floor and result:
                passed = (share := getattr(result, case)) >= floor
                figure = f"{share:.1%} on {counted(result.images, 'image')}"
                message = f"{figure} {_relation(passed, floor)}{aside}"
                yield rest.decide(rule(passed, message, classes=[label]), floor, case, index=index)
            elif floor:
                yield rule(False, "no image of it was checked", classes=[label]).undecided()

    def _critical_rule(self, truth: int, read: int | None, failures: list[Failure]) -> Rule:
        label, read_as = self._names[truth], None if read is None else self._names[read]
        found = [
            f
            for f in failures
            if f.critical and f.label == label and read_as in (None, f.read_as or "missed")
        ]
        signs = list(dict.fromkeys(failure.id for failure in found))
        name = f"{label} is never " + ("misread" if read_as is None else f"read as {read_as}")
        message = f"none found, at {self._settings.budget} queries"
        if found:
            message = f"it happened {counted(len(found), 'time')}, to {listed(signs)}"
        return Rule(self._name, name, not found, message, "critical", signs, [label])


def _first(specific: float | None, general: float | None) -> float | None:
    return general if specific is None else specific


def _relation(passed: bool, floor: float) -> str:
    return f"{'meets' if passed else 'is under'} {100 * floor:g}%"
