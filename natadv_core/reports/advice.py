"""The few things in a report that matter most, each with the command for its remedy."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

from natadv_core.check.gallery import Exhibit
from natadv_core.check.problems import OUT_OF_TIME
from natadv_core.check.report import ModelReport, Report, Rule, Test
from natadv_core.reports.tables import strength_of
from natadv_core.text import counted, listed

_MOST = 3
_TRAIN = "Train on such signs, though not on the ones that you test with"
_LOOK = "See where the model looks in one failure"


class Commands(Protocol):
    """Shell commands about the check that was run. The command line words them."""

    remake_baseline: str | None

    def reproduce(self, exhibit: Exhibit, number: int) -> str: ...

    def explain(self, exhibit: Exhibit) -> str: ...

    def collect_failures(self) -> str: ...

    def resume(self) -> str: ...

    def harden(self, test: Test, *, searched: bool) -> str: ...

    def summarise(self, model: str) -> str: ...

    def find_spec(self, model: str) -> str: ...


@dataclass(frozen=True)
class Advice:
    """What is wrong, and what to do about it."""

    finding: str
    remedy: str
    command: str


def advice(report: Report, exhibits: list[Exhibit], commands: Commands) -> list[Advice]:
    """Problems come first, then failed rules, then weaknesses that no rule covers."""

    def everything() -> Iterator[Advice]:
        yield from _problems(report, commands)
        failed = [rule for rule in report.rules if rule.failed]
        for kind in ("critical", "regression", "class", "floor"):
            if rules := [rule for rule in failed if rule.kind == kind]:
                yield _failed_rules(rules, report, exhibits, commands)
        if report.models:
            weakest = min(report.models, key=lambda m: sum(t.worst.correct for t in m.tests))
            yield from _weaknesses(weakest, report, exhibits, commands)

    by_command: dict[str, Advice] = {}
    for item in everything():
        by_command.setdefault(item.command, item)
    return list(islice(by_command.values(), _MOST))


def _problems(report: Report, commands: Commands) -> Iterator[Advice]:
    names, remake = [own.model for own in report.coverage], commands.remake_baseline
    for problem in report.problems:
        if remake and problem.endswith(remake):
            yield Advice(problem.removesuffix(f": {remake}"), "To make it again", remake)
        elif report.stopped and problem.startswith(OUT_OF_TIME):
            yield Advice(problem, "Each run of this goes on from the last", commands.resume())
        elif name := next((n for n in names if problem.startswith(f"{n} reads ")), None):
            yield Advice(problem, "Find its preprocessing", commands.find_spec(name))
        else:
            yield Advice(problem, "See what is read, by class", commands.summarise(names[0]))


def _failed_rules(
    rules: list[Rule], report: Report, exhibits: list[Exhibit], commands: Commands
) -> Advice:
    """One piece of advice for all the failed rules of one kind."""
    rule, model = rules[0], next(m for m in report.models if m.name == rules[0].model)
    tests = {f"{test.attack} {test.strength:g}": test for test in model.tests}
    own = [r for r in rules if r.model == model.name]
    if rule.kind == "floor" and rule.name.partition(",")[0] in tests:
        rule = min(own, key=lambda r: tests[r.name.partition(",")[0]].typical.accuracy)
    if rule.kind == "class":  # the weakest
        order = [result.label for result in model.classes]
        rule = min(own, key=lambda r: order.index(r.classes[0]))
    finding = f"{model.name} fails “{rule.name}”: {rule.message}"
    finding += f". {counted(len(rules), 'rule')} of this kind failed in all" * (len(rules) > 1)
    if test := tests.get(rule.name.partition(",")[0]):
        return Advice(finding, _TRAIN, commands.harden(test, searched="worst" in rule.name))
    if rule.kind != "regression" and (shown := _exhibit(exhibits, model.name, rule.classes)):
        return Advice(finding, _LOOK, commands.explain(shown))
    return Advice(finding, "Write every failing image to a folder", commands.collect_failures())


def _weaknesses(
    model: ModelReport, report: Report, exhibits: list[Exhibit], commands: Commands
) -> Iterator[Advice]:
    drawn = min(model.tests, key=lambda test: test.typical.accuracy)
    if drawn.typical.accuracy < model.clean.accuracy:
        yield Advice(
            f"Under random {drawn.attack} at {strength_of(drawn)}, {model.name} falls from "
            f"{model.clean.accuracy:.0%} to {drawn.typical.accuracy:.0%}",
            _TRAIN,
            commands.harden(drawn, searched=False),
        )
    enough = {own.label for own in model.classes if own.images >= 3}
    weak = next((own for own in model.classes if own.label in enough), model.classes[0])
    if shown := _exhibit(exhibits, model.name, [weak.label]):
        yield Advice(
            f"{weak.label} is the weakest class of {model.name}: {weak.typical:.0%} under random "
            f"draws, and {weak.worst:.0%} under a search of {report.settings.budget} queries",
            _LOOK,
            commands.explain(shown),
        )
    searched = min(model.tests, key=lambda test: test.worst.accuracy)
    if searched.worst.accuracy < model.clean.accuracy:
        yield Advice(
            f"A search of {searched.method.budget} queries for {searched.attack} at "
            f"{strength_of(searched)} leaves {model.name} {searched.worst.accuracy:.0%}",
            _TRAIN,
            commands.harden(searched, searched=True),
        )
    if gaps := [n for c in report.coverage if c.model == model.name for n in (*c.missing, *c.few)]:
        finding = f"There are too few images of {listed(gaps)}"
        yield Advice(finding, "Add some, and count them by class", commands.summarise(model.name))


def _exhibit(exhibits: list[Exhibit], model: str, classes: list[str]) -> Exhibit | None:
    own = (e for e in exhibits if e.failure.model == model and e.failure.label in classes)
    return next(own, None)
