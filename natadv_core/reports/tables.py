"""A report as tables of plain text, which the terminal, Markdown and HTML all show."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from natadv_core.check.report import LeastWear, Rate, Report, Test
from natadv_core.check.tally import FEW_SIGNS
from natadv_core.perturbations.registry import REGISTRY
from natadv_core.text import counted, listed, tallied

_ROWS, _CLASSES = 5, 8


@dataclass(frozen=True)
class Table:
    """Rows of text under headings."""

    title: str
    note: str
    headings: list[str]
    rows: list[list[str]]


def headline(report: Report) -> str:
    rules, failed = counted(len(report.rules), "rule"), sum(rule.failed for rule in report.rules)
    undecided = sum(not rule.decided for rule in report.rules)
    return {
        "error": "Error: the check could not be completed",
        "fail": f"Failed: {failed} of {rules}" + f", with {undecided} undecided" * bool(undecided),
        "pass": f"Passed: {len(report.rules)} of {rules}",
        "measured": "Measured: no rule was set, so nothing could fail",
    }[report.verdict]


def real_world_lines(report: Report) -> Iterator[str]:
    for model in report.models:
        if rate := model.real_world:
            low, high = (round(100 * end) for end in rate.interval)
            yield (
                f"Real-world damage (random wear and stickers): {model.name} keeps "
                f"{rate.accuracy:.1%} ({low} to {high}), from {model.clean.accuracy:.1%} clean."
            )


def caveats(report: Report) -> Iterator[str]:
    """What the figures do not cover, or may get wrong. Every report starts with it."""
    if stop := report.stopped:
        cause = "The time ran out" if stop.cause == "time" else "A rule had failed for certain"
        yield (
            f"{cause} after {report.images:,} of {counted(report.images + stop.unchecked, 'image')}"
            ", taken evenly from the classes. All figures are of those alone."
        )
    yield from _coverage_lines(report)
    if report.left_out:
        yield f"Left out: {', '.join(tallied(n, cause) for cause, n in report.left_out.items())}."
    if report.dropped is not None:
        yield f"Dropped: {counted(report.dropped, 'failure')} that reviewers could not read."
    for model in (model for model in report.models if model.spec_doubt):
        yield (
            f"The spec of {model.name} is in doubt: {model.spec_doubt}. "
            "Run natadv spec on more images."
        )


def _coverage_lines(report: Report) -> Iterator[str]:
    """What the images say nothing about. Models that have the same gaps share a line."""
    lines = defaultdict[str, list[str]](list)
    for own in report.coverage:
        enough = own.classes - len(own.missing) - len(own.few)
        have = "has" if enough == 1 else "have"
        line = f"{enough} of {counted(own.classes, 'class')} {have} {FEW_SIGNS} signs or more."
        if own.missing:
            line += f" No images of {len(own.missing)}: {listed(own.missing, _CLASSES)}."
        if own.few:
            few = [f"{label} ({count})" for label, count in own.few.items()]
            line += f" Too few to say anything of {len(few)}: {listed(few, _CLASSES)}."
        lines[line].append(own.model)
    for line, models in lines.items():
        yield f"Coverage of {', '.join(models)}: {line}"


def worst_case(report: Report) -> str:
    """The figure's name. It means little without its budget."""
    return f"Worst case ({report.settings.budget} queries)"


def strength_of(test: Test) -> str:
    stated = f"{REGISTRY[test.attack].measure} {test.strength:g}"
    return f"{stated} (draws: {test.applied:.3g})" if test.weakened else stated


def scope(report: Report) -> str:
    plan, names = report.settings, ", ".join(model.name for model in report.models)
    signs = "" if report.groups == report.images else f" of {counted(report.groups, 'sign')}"
    names += f", behind {report.defense}," if names and report.defense else ""
    return (
        f"{names or 'No model'} on {counted(report.images, 'image')}{signs}; "
        f"{counted(plan.draws, 'random draw')} and up to {plan.budget} queries per strength; "
        f"legibility {plan.min_legibility:g} or more, but for random weather"
    )


def verdict_tables(report: Report) -> Iterator[Table]:
    if names := report.unmasked:
        rows = [[name] for name in names[:_ROWS]] + [["and more"]] * (len(names) > _ROWS)
        yield Table(f"No sign found: {len(names)}, counted as misread", "", ["Image"], rows)
    if report.problems:
        yield Table("Problems", "", ["Problem"], [[problem] for problem in report.problems])
    headings = ["Model", "Rule", "Result"]
    if undecided := [[r.model, r.name, r.message] for r in report.rules if not r.decided]:
        rows = undecided[:_ROWS] + [["", "and more", ""]] * (len(undecided) > _ROWS)
        yield Table(f"Undecided rules: {len(undecided)}", "", headings, rows)
    if failed := [[rule.model, rule.name, rule.message] for rule in report.rules if rule.failed]:
        yield Table("Failed rules", "", headings, failed)


def accuracy_tables(report: Report) -> Iterator[Table]:
    if not report.models:
        return
    models, first = report.models, ["Perturbation", "Strength", "Illegible"]
    cells = [
        [test.attack, strength_of(test), "" if test.illegible is None else f"{test.illegible:.0%}"]
        for test in models[0].tests
    ]
    clean = ["none", "", "", *(_rate(model.clean) for model in models)]
    note = (
        "Accuracy, its 95% interval, and the count. Illegible is the share of random draws that "
        "hid the sign: weather counts as it came, and other kinds were drawn again. Doubtful "
        "counts misreadings that a person might well share, which are no failures."
    )
    cases = {"typical": "Typical (random draws)", "worst": worst_case(report)}
    if report.defense:
        cases["unaware"] = f"Search unaware of the defense ({report.settings.budget} queries)"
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
    if worn := [_least_wear(m.name, m.least_wear, report) for m in report.models if m.least_wear]:
        note = "Over the signs that are read correctly when clean."
        title = f"Least wear that fools ({report.settings.budget} queries)"
        yield Table(title, note, ["Model", "Median alpha", "Fooled"], worn)
    for model in report.models:
        suffix = f": {model.name}" * (len(report.models) > 1)
        if sizes := [
            [s.sides, str(s.signs), *(f"{x:.0%}" for x in (s.clean, s.typical, s.worst))]
            for s in model.sizes
        ]:
            headings = ["Pixels", "Signs", "Clean", "Typical", worst_case(report)]
            yield Table(f"Recall by size of sign{suffix}", "Means over all tests.", headings, sizes)
        weakest = [
            [own.label, str(own.images), *(f"{x:.0%}" for x in (own.clean, own.typical, own.worst))]
            for own in model.classes[:_ROWS]
        ]
        headings = ["Class", "Images", "Clean", "Typical", worst_case(report)]
        yield Table(f"Weakest classes{suffix}", "Means over all tests.", headings, weakest)
        if confused := [[c.label, c.read_as, str(c.images)] for c in model.confusions[:_ROWS]]:
            note, headings = "Each image counts once a row.", ["Class", "Read as", "Images"]
            yield Table(f"Commonest confusions{suffix}", note, headings, confused)


def coverage_tables(report: Report) -> Iterator[Table]:
    """In full, where `caveats` has cut its lists short."""
    rows = [
        [own.model, title, ", ".join(names)]
        for own in report.coverage
        for title, names in (("No images", own.missing), ("Too few", list(own.few)))
        if len(names) > _CLASSES
    ]
    if rows:
        yield Table("Classes that were not covered", "", ["Model", "Gap", "Classes"], rows)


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
    for section in (
        verdict_tables,
        accuracy_tables,
        detail_tables,
        transfer_tables,
        coverage_tables,
    ):
        yield from section(report)


def _rate(rate: Rate) -> str:
    low, high = (round(100 * end) for end in rate.interval)
    doubtful = f", {rate.doubtful} doubtful" * bool(rate.doubtful)
    return f"{rate.accuracy:.1%} ({low} to {high}) {rate.correct}/{rate.total}{doubtful}"


def _least_wear(model: str, least: LeastWear, report: Report) -> list[str]:
    beyond = f"over {report.settings.strengths['wear'][-1]:g}"
    median = beyond if least.median is None else f"{least.median:.2f}"
    return [model, median, f"{least.fooled} of {least.total}"]
