"""Line charts of shares against strength, as the coordinates that the page's template draws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from natadv_core.check.report import ModelReport, Rate, Report
from natadv_core.perturbations.registry import REGISTRY

LEFT, RIGHT, TOP, BOTTOM = 42, 306, 10, 160
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")


@dataclass(frozen=True)
class Line:
    """One series, in the chart's own coordinates."""

    colour: str
    dashed: bool
    points: list[tuple[float, float]]
    band: list[tuple[float, float]]
    """The outline of its interval, or nothing."""


@dataclass(frozen=True)
class Chart:
    """Shares against one perturbation's strength."""

    title: str
    measure: str
    ticks: list[tuple[float, str]]
    lines: list[Line]


def accuracy_charts(report: Report) -> Iterator[Chart]:
    for name, strengths in report.settings.strengths.items():
        lines, ticks = [], _ticks(strengths)
        for index, model in enumerate(report.models):
            tests = [test for test in model.tests if test.attack == name]
            drawn = _ticks(
                [t.applied or 0 if t.weakened else t.strength for t in tests], strengths[-1]
            )
            typical, worst = [t.typical for t in tests], [t.worst for t in tests]
            lines.append(_rate_line(drawn, [model.clean, *typical], colour(index), dashed=False))
            lines.append(_rate_line(ticks, [model.clean, *worst], colour(index), dashed=True))
        yield Chart(name, REGISTRY[name].measure, ticks, lines)


def trade_off_chart(report: Report, model: ModelReport) -> Chart:
    """The wear paper's Figure 4: more alpha fools more signs, and looks less like the original."""
    tests = [test for test in model.tests if test.attack == "wear"]
    ticks, right = _ticks(report.settings.strengths["wear"]), max(1, model.clean.correct)
    fooled = [0, *((model.clean.correct - test.worst.correct) / right for test in tests)]
    series = (
        (COLOURS[1], False, fooled),
        (COLOURS[0], False, [1, *(test.typical_ssim for test in tests)]),
        (COLOURS[0], True, [1, *(test.worst_ssim for test in tests)]),
    )
    lines = [Line(paint, dashed, _points(ticks, shares), []) for paint, dashed, shares in series]
    return Chart(model.name, "alpha", ticks, lines)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def height(share: float) -> float:
    return round(BOTTOM - (BOTTOM - TOP) * max(0, share), 1)


def _ticks(strengths: Sequence[float], top: float | None = None) -> list[tuple[float, str]]:
    return [
        (round(LEFT + (RIGHT - LEFT) * s / (top or strengths[-1]), 1), f"{s:g}")
        for s in (0, *strengths)
    ]


def _points(
    ticks: list[tuple[float, str]], shares: Sequence[float | None]
) -> list[tuple[float, float]]:
    return [
        (x, height(share)) for (x, _), share in zip(ticks, shares, strict=True) if share is not None
    ]


def _rate_line(ticks: list[tuple[float, str]], rates: list[Rate], paint: str, dashed: bool) -> Line:
    low, high = (_points(ticks, [rate.interval[end] for rate in rates]) for end in (0, 1))
    return Line(paint, dashed, _points(ticks, [rate.accuracy for rate in rates]), low + high[::-1])
