"""A check that stops early says so, and decides only what it can."""

import math
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import msgspec
import pytest

from natadv_cli.output import check_progress
from natadv_core.check import stream
from natadv_core.check.settings import Settings
from natadv_core.errors import InputError
from natadv_core.reports.junit import to_junit
from natadv_core.text import tallied
from tests.checking import NET, check, checked, paint_signs
from tests.support import colour_model, lines, natadv

BRIEF = {"attacks": ["shadow"], "budget": 2, "draws": 1}


@pytest.fixture
def cut_short(monkeypatch):
    """A check whose time runs out after so many fresh signs."""

    def run(signs, *paths, **settings):
        done, deadline = [], time.monotonic() + 1000
        clock = SimpleNamespace(monotonic=lambda: math.inf if len(done) >= signs else 0)
        monkeypatch.setattr(stream, "time", clock)
        noted = lambda findings: done.append(1) or findings  # noqa: E731
        return checked(*paths, altered=noted, deadline=deadline, **BRIEF | settings)

    return run


def states(report):
    return {r.name: r.passed if r.decided else None for r in report.rules}


def keep_of_red(count):
    for path in sorted(Path("signs/red").iterdir())[count:]:
        path.unlink()


def test_every_class_comes_before_a_second_of_any_and_a_run_resumes(cut_short):
    paint_signs(24)
    keep_of_red(2)
    whole, first = checked(**BRIEF), cut_short(8, store=Path("out"))
    classes = Counter(sign.results[0].label for sign in first.signs)
    assert classes == {"red": 2, "green": 3, "blue": 3}
    assert (first.verdict, first.stopped.cause, first.stopped.unchecked) == ("measured", "time", 10)
    assert first.models[0].clean.interval[0] < whole.models[0].clean.interval[0]
    Path("signs.csv").write_text(
        "path,label\n" + "".join(f"signs/{s.id},{s.results[0].label}\n" for s in whole.signs[::-1])
    )
    assert {s.key for s in cut_short(8, ["signs.csv"]).signs} == {s.key for s in first.signs}
    assert cut_short(10, store=Path("out")) == whole


def test_a_rule_is_decided_only_where_the_other_images_cannot_turn_it(cut_short):
    paint_signs(60)
    keep_of_red(2)
    assert cut_short(20, min_accuracy=0.7).verdict == "pass"
    report = cut_short(20, min_accuracy=0.7, min_clean_accuracy=0.99, critical=["red", "blue"])
    assert report.verdict == "error"
    assert "with 2 rules undecided" in report.problems[0]
    assert [name for name, state in states(report).items() if state is None] == [
        "blue is never misread",
        "clean accuracy",
    ]
    assert len(ElementTree.fromstring(to_junit(report)).findall(".//skipped")) == 2
    unseen = [r for r in cut_short(2, min_class_accuracy=0.1).rules if "no image" in r.message]
    assert [rule.decided for rule in unseen] == [False] * 2


def test_a_rare_class_weighs_what_it_will_in_the_whole(cut_short):
    paint_signs(90)
    keep_of_red(3)
    colour_model(bias=(-9, 0, 0))
    report = cut_short(12, min_clean_accuracy=0.9)
    assert report.models[0].clean.accuracy == 0.75
    assert states(report) == {"clean accuracy": None}  # all 63 images give 95%
    assert cut_short(12, min_class_accuracy=0.9).verdict == "fail"


def test_a_baseline_is_decided_by_its_unchecked_images_at_their_best_and_worst(cut_short):
    paint_signs(30)
    Path("old.json").write_bytes(msgspec.json.encode(checked(**BRIEF)))
    same = cut_short(9, baseline="old.json")
    assert (set(states(same).values()), len(same.problems)) == ({None}, 1)
    Path("part.json").write_bytes(msgspec.json.encode(cut_short(9)))
    with pytest.raises(InputError, match="stopped early"):
        checked(**BRIEF, baseline="part.json")
    colour_model(bias=(-9, 0, 0))
    assert states(cut_short(12, baseline="old.json"))["no regression in clean accuracy"] is False


@pytest.mark.parametrize(
    "rule", [{"min_clean_accuracy": 0.9}, {"critical": ["red"]}, {"min_class_accuracy": 0.8}]
)
def test_fail_fast_stops_only_for_a_failure_that_the_whole_run_has_too(rule):
    paint_signs(45)
    assert checked(**BRIEF, **rule, fail_fast=True).stopped is None
    colour_model(bias=(-9, 0, 0))
    fast, whole = checked(**BRIEF, **rule, fail_fast=True), checked(**BRIEF, **rule)
    assert (fast.verdict, fast.stopped.cause) == ("fail", "fail-fast")
    assert fast.images < 25
    assert all(state in (None, states(whole)[name]) for name, state in states(fast).items())


def test_fail_fast_runs_on_while_the_other_images_could_make_up_for_it():
    paint_signs(45)
    keep_of_red(3)
    colour_model(bias=(-9, 0, 0))
    report = checked(**BRIEF, min_clean_accuracy=0.9, fail_fast=True)
    assert (report.verdict, report.stopped) == ("pass", None)


def test_fail_fast_gives_the_same_report_on_several_workers():
    paint_signs(45)
    options = ("-m", colour_model(bias=(-9, 0, 0)), "--min-accuracy", "0.9", "--fail-fast")
    assert check(*options, code=1) == check(*options, code=1, jobs=("-j", "2"))


def test_the_time_limit_interrupts_a_sign_and_saves_no_baseline():
    paint_signs(30)
    many = ",".join(str(n / 40) for n in range(1, 21))
    endless = ("--attacks", "all", "--draws", 100, "--strengths", f"wear={many}", "-j", 1)
    done = natadv("check", "signs", *NET, *endless, "--time", "3s", "--save-baseline", "a", code=2)
    assert lines(done)[0]["stopped"] == {"cause": "time", "unchecked": 30}
    assert "the time ran out before any image was done; raise --time" in done.stderr
    assert not Path("a").exists()


@pytest.mark.parametrize(
    ("text", "seconds"), [("5m", 300), (90, 90), ("1h 30M", 5400), ("1.5 min", 90), ("20", 20)]
)
def test_times_as_people_write_them(text, seconds):
    assert Settings(time=text).seconds == seconds


@pytest.mark.parametrize("text", ["0", "-5m", "5ms", "1:30", "1,5m", "m", "nan", "1.2.3", "1h30"])
def test_a_time_that_could_mean_something_else_is_refused(text):
    with pytest.raises(InputError, match="1h30m"):
        Settings(time=text).seconds  # noqa: B018


def test_without_a_terminal_the_estimate_comes_at_once_and_then_a_line_a_minute(monkeypatch):
    now, said, pace = [0], [], SimpleNamespace(done=0, progress=0, seconds_each=3)

    def has_ended(seconds):
        now[0] += seconds
        pace.done = int(progress := now[0] / 3)
        pace.progress = progress
        return now[0] > 150

    monkeypatch.setattr(check_progress, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(check_progress.console, "say", lambda line: said.append((now[0], line)))
    check_progress.CheckProgress(pace, 61, 0, None).watch(has_ended, None)
    assert said == [
        (3, "natadv: checked 1 of 61 images; about 3 minutes to go"),
        (63, "natadv: checked 21 of 61 images; about 2 minutes to go"),
        (123, "natadv: checked 41 of 61 images; about 60 seconds to go"),
    ]


@pytest.mark.parametrize(
    ("plural", "singular"),
    [
        ("signs under 16 px", "sign under 16 px"),
        ("objects that are no signs", "object that is no sign"),
        ("signs of classes that the model lacks", "sign of a class that the model lacks"),
    ],
)
def test_one_of_a_thing_is_singular(plural, singular):
    assert (tallied(1, plural), tallied(2000, plural)) == (f"1 {singular}", f"2,000 {plural}")
