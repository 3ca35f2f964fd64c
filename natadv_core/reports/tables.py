"""A report as tables of plain text, which the terminal, Markdown and HTML all show."""

from collections.abc import Iterator
from dataclasses import dataclass

from natadv_core.campaigns.catalog import CATALOG
from natadv_core.campaigns.report import ModelReport, Rate, Report

_ROWS = 5


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    headings: list[str]
    rows: list[list[str]]


def headline(report: Report) -> str:
    failed, count = sum(not rule.passed for rule in report.rules), len(report.rules)
    if report.verdict == "error":
        return "Error: the check could not be completed"
    if failed:
        return f"Failed: {failed} of {count} rules"
    return f"Passed: {count} of {count} rules" if count else "Passed: no rule was set"


def scope(report: Report) -> str:
    plan, names = report.settings, ", ".join(model.name for model in report.models)
    signs = "" if report.groups == report.images else f" of {report.groups:,} signs"
    names += f", behind {report.defense}," if names and report.defense else ""
    return (
        f"{names or 'No model'} on {report.images:,} images{signs}; {plan.draws} random draws and "
        f"up to {plan.budget} queries per strength; legibility {plan.min_legibility:g} or more"
    )


def verdict_tables(report: Report) -> Iterator[Table]:
    yield from _unmasked_tables(report)
    if report.problems:
        yield Table("Problems", "", ["Problem"], [[problem] for problem in report.problems])
    if failed := [
        [rule.model, rule.name, rule.message] for rule in report.rules if not rule.passed
    ]:
        yield Table("Failed rules", "", ["Model", "Rule", "Result"], failed)


def _unmasked_tables(report: Report) -> Iterator[Table]:
    if names := report.unmasked:
        rows = [[name] for name in names[:_ROWS]] + [["and more"]] * (len(names) > _ROWS)
        yield Table(f"No sign found: {len(names)}, counted as misread", "", ["Image"], rows)


def accuracy_tables(report: Report) -> Iterator[Table]:
    if not report.models:
        return
    models, plan = report.models, report.settings
    first = ["Perturbation", "Strength"]
    cells = [[name, f"{CATALOG[name].measure} {strength:g}"] for name, strength in plan.cells]
    clean = ["none", "", *(_rate(model.clean) for model in models)]
    note = "Accuracy, its 95% interval, and the count."
    cases = {"typical": "Typical (random draws)", "worst": "Worst case (search)"}
    if report.defense:
        cases["unaware"] = "Search unaware of the defense"
    if len(models) == 1:
        tests = zip(cells, models[0].tests, strict=True)
        rows = [[*cell, *(_rate(getattr(test, case)) for case in cases)] for cell, test in tests]
        clean += clean[-1:] * (len(cases) - 1)
        yield Table("Accuracy", note, [*first, *cases.values()], [clean, *rows])
    for case, title in cases.items() if len(models) > 1 else ():
        rates = zip(*([getattr(test, case) for test in m.tests] for m in models), strict=True)
        rows = [[*cell, *map(_rate, row)] for cell, row in zip(cells, rates, strict=True)]
        yield Table(title, note, first + [model.name for model in models], [clean, *rows])


def detail_tables(report: Report) -> Iterator[Table]:
    if worn := [[m.name, *_least_wear(m, report)] for m in report.models if m.least_wear]:
        note = "Over the signs that are read correctly when clean."
        yield Table("Least wear that fools", note, ["Model", "Median alpha", "Fooled"], worn)
    for model in report.models:
        suffix = f": {model.name}" * (len(report.models) > 1)
        weakest = [
            [own.label, str(own.images), *(f"{x:.0%}" for x in (own.clean, own.typical, own.worst))]
            for own in model.classes[:_ROWS]
        ]
        headings = ["Class", "Images", "Clean", "Typical", "Worst case"]
        yield Table(f"Weakest classes{suffix}", "Means over all tests.", headings, weakest)
        if confused := [[c.label, c.read_as, str(c.images)] for c in model.confusions[:_ROWS]]:
            note, headings = "Each image counts once a row.", ["Class", "Read as", "Images"]
            yield Table(f"Commonest confusions{suffix}", note, headings, confused)


def transfer_tables(report: Report) -> Iterator[Table]:
    names = [model.name for model in report.models]
    shares = {
        (t.attack, t.source, t.target): f"{t.fooled / t.total:.0%} ({t.fooled}/{t.total})"
        for t in report.transfer
    }
    rows = [
        [attack, source, *(shares.get((attack, source, target), "") for target in names)]
        for attack, source in dict.fromkeys((t.attack, t.source) for t in report.transfer)
    ]
    if rows:
        note = "Of the misreadings found on one model, the share that another misreads too."
        yield Table("Transfer", note, ["Perturbation", "Found on", *names], rows)


def all_tables(report: Report) -> Iterator[Table]:
    for section in (verdict_tables, accuracy_tables, detail_tables, transfer_tables):
        yield from section(report)


def _rate(rate: Rate) -> str:
    low, high = (round(100 * end) for end in rate.interval)
    return f"{rate.accuracy:.1%} ({low} to {high}) {rate.correct}/{rate.total}"


def _least_wear(model: ModelReport, report: Report) -> list[str]:
    if (least := model.least_wear) is None:
        return []
    beyond = f"over {report.settings.strengths['wear'][-1]:g}"
    median = beyond if least.median is None else f"{least.median:.2f}"
    return [median, f"{least.fooled} of {least.total}"]
