"""A misreading that the judge doubts, or that reviewers cannot read, is no failure."""

import csv
import io
from pathlib import Path

import pytest
from msgspec.structs import replace

from natadv_core.check.failure_folder import FailureFolder
from natadv_core.io.reviews import review_fingerprint
from natadv_core.reports.markdown import to_markdown
from tests.browser import chromium
from tests.checking import NET, QUICK, check, checked, paint_signs
from tests.cli.test_review import ENTER, Visit, page
from tests.frames import data_set, red_detector
from tests.support import colour_model, lines, load, natadv

STRICT = {"min_accuracy": 1, "min_worst_accuracy": 1, "critical": ["red", "green", "blue"]}
STRONG = {"attacks": ["reflect"], "draws": 3}


@pytest.fixture(autouse=True)
def _signs():
    paint_signs()


def doubted(*finders):
    def altered(findings):
        images = [
            replace(f, misreadings={}, doubts=f.doubts | f.misreadings)
            if f.found_by in finders
            else f
            for f in findings.failures
        ]
        return replace(findings, failures=images)

    return altered


def answer(paths, name="answers.csv"):
    rows = [f"{review_fingerprint(load(path))},no" for path in paths]
    Path(name).write_text("\n".join(["fingerprint,readable", *rows]))
    return name


def test_a_doubtful_result_is_counted_apart_and_breaks_no_rule():
    colour_model(bias=(0, 0.05, 0))
    clear = checked(**STRICT, **STRONG)
    folder = FailureFolder(Path("failures"), [])
    report = checked(**STRICT, **STRONG, altered=doubted("draw", "search"), folder=folder)
    assert (clear.verdict, report.verdict, report.failures) == ("fail", "pass", [])
    assert not list(Path().glob("failures/**/*.png"))
    for before, after in zip(clear.models[0].tests, report.models[0].tests, strict=True):
        for old, new in ((before.typical, after.typical), (before.worst, after.worst)):
            assert (new.correct, new.doubtful) == (
                old.total,
                old.total - old.correct + old.doubtful,
            )
    assert after.typical.doubtful > 0
    assert f"12/12, {after.worst.doubtful} doubtful" in to_markdown(report, []).decode()
    assert not report.models[0].confusions


def test_doubt_does_not_excuse_a_sign_that_is_misread_when_clean():
    colour_model(bias=(0, 0.3, 0))
    results = [sign.results[0] for sign in checked().signs]
    draws = {d for own in results if own.clean == "misread" for t in own.tests for d in t.draws}
    assert "misread" in draws
    assert "doubtful" not in draws


def test_a_clear_failure_outranks_a_milder_doubtful_one():
    def altered(findings):
        doubts = [
            replace(f, strength=0.1, found_by="search", misreadings={}, doubts=f.misreadings)
            for f in findings.failures
            if f.misreadings
        ]
        return replace(findings, failures=[*doubts, *findings.failures])

    clear, mixed = checked(**STRONG), checked(**STRONG, altered=altered)
    assert mixed.failures == clear.failures
    for old, new in zip(clear.models[0].tests, mixed.models[0].tests, strict=True):
        assert new.worst.correct == old.worst.correct
    assert mixed.models[0].tests[0].worst.doubtful > mixed.models[0].tests[-1].worst.doubtful


def test_from_check_through_a_review_in_a_browser_and_back():
    rules = (*NET, "--min-worst-accuracy", "1")
    first = check(*rules, "--failures", "failures", code=1)
    files = {review_fingerprint(load(Path("failures", f["file"]))): f for f in first["failures"]}
    _, _, key = page("failures")
    shown = [files[image["fingerprint"]] for image in key]
    with chromium() as chrome:
        visit = Visit(chrome)
        visit.type("??" + "".join(failure["label"] + ENTER for failure in shown[2:]) + ENTER)
        visit.saved("ann.csv")
    second = check(*rules, "--reviewed", "ann.csv", "--failures", "failures", code=1)
    assert (first["dropped"], second["dropped"]) == (None, 2)
    assert second["failures"] == [f for f in first["failures"] if f not in shown[:2]]
    assert len(list(Path("failures").rglob("*.png"))) == len(shown) - 2

    answer(Path("failures").rglob("*.png"), "ben.csv")
    Path("natadv.toml").write_text("reviewed = ['ann.csv', 'ben.csv']")
    done = natadv("check", "signs", *QUICK, *rules, "-j", "1", "--csv", code=1)
    assert "Dropped: 2 failures that reviewers could not read" in done.stderr  # the rest are ties
    rows = list(csv.DictReader(io.StringIO(done.stdout.decode())))
    assert list(rows[0])[-2:] == ["budget", "doubtful"]
    assert sum(int(row["doubtful"]) for row in rows) > 0


def test_dropped_failures_break_no_rule_and_sway_no_baseline():
    model = ("-m", colour_model(bias=(0, 0.3, 0)))
    first = check(*model, "--failures", "failures", "--save-baseline", "plain.json")
    assert {failure["found_by"] for failure in first["failures"]} == {"clean", "draw", "search"}
    reviewed = answer(Path("failures").rglob("*.png"))
    report = checked(**STRICT, reviewed=(reviewed,), baseline="plain.json")
    assert (report.verdict, report.failures) == ("pass", [])
    assert report.dropped == len(first["failures"])
    assert all("better on 0" in rule.message for rule in report.rules if "regression" in rule.name)
    check(*model, "--reviewed", reviewed, "--save-baseline", "reviewed.json")
    assert checked(baseline="reviewed.json").verdict == "pass"


def test_a_failure_in_a_frame_is_dropped_by_the_fingerprint_of_its_file():
    job = ("check", data_set("yolo"), "-m", red_detector(), "--attacks", "wear")
    (first,) = lines(natadv(*job, "--failures", "failures"))
    _, _, key = page("failures", "--labels", "stop,yield")
    Path("a.csv").write_text("fingerprint,readable\n" + f"{key[0]['fingerprint']},no")
    (second,) = lines(natadv(*job, "--reviewed", "a.csv"))
    assert (second["dropped"], len(second["failures"])) == (1, len(first["failures"]) - 1)
