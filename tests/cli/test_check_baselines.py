"""A baseline lets no loss through, and says which signs were lost."""

import json
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest
from PIL import Image

from natadv_core.check.report_file import read_report
from natadv_core.data.sample import Sample
from tests.checking import NET, QUICK, check, checked, failed, paint_signs, shell
from tests.support import ROOT, colour_model, natadv, refusal

AGAINST = ("--baseline", "old.json")
BLIND_TO_RED = {"bias": (-9, 0, 0)}


def baseline(count, *options):
    if count:
        paint_signs(count)
    return check(*NET, "--save-baseline", "old.json", *options)


def assert_holds(opened, stored):
    """Everything that was stored is still there, beside any newer fields."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(opened[key], value)
    elif isinstance(stored, list):
        for pair in zip(opened, stored, strict=True):
            assert_holds(*pair)
    else:
        assert opened == stored


def test_only_a_real_regression_fails():
    baseline(60)
    same = check(*NET, *AGAINST)
    assert (len(same["rules"]), same["verdict"]) == (8, "pass")
    slight, worse = (colour_model(f"{b}.onnx", bias=(b, 0, 0)) for b in (0.01, 2))
    assert not failed(check("-m", slight, *AGAINST))
    regressed = check("-m", worse, *AGAINST, "-o", "bad", code=1)
    assert "no regression in clean accuracy" in failed(regressed)
    assert not failed(check(*NET, "--baseline", "bad/report.json"))


def test_an_unchanged_model_replays_its_failures_and_any_other_is_searched_in_full():
    paint_signs(6)
    options = {"budget": 30, "critical": ["green->blue"], "attacks": ["reflect"], "draws": 1}
    Path("old.json").write_bytes(msgspec.json.encode(checked(**options)))
    saved = json.loads(Path("old.json").read_text())

    def found(**more):
        report = checked(**options, **more)
        return report.models[0].queries, (report.failures, report.signs, report.models[0].tests)

    (full, fresh), (replayed, same) = found(), found(baseline="old.json")
    assert same == fresh
    assert "search" in {failure.found_by for failure in same[0]}
    assert replayed < full / 3
    colour_model(bias=(0.001, 0, 0))
    assert found(baseline="old.json") == found()

    # The same file, but other scores, as after an upgrade of the runtime.
    colour_model(bias=(0, 0.05, 0))
    forged = saved | {"fingerprint": checked(**options).fingerprint}
    Path("old.json").write_text(json.dumps(forged))
    queries, (failures, *_) = found(baseline="old.json")
    assert failures != fresh[0]
    assert queries > replayed

    colour_model()
    damaged = [sign | {"replay": sign["replay"][:12]} for sign in saved["signs"]]
    Path("old.json").write_text(json.dumps(saved | {"signs": damaged}))
    assert found(baseline="old.json") == (full, fresh)


def test_a_large_drop_fails_on_too_few_signs_to_be_significant():
    baseline(9)
    rule = check("-m", colour_model("new.onnx", **BLIND_TO_RED), *AGAINST, code=1)["rules"][0]
    assert "66.7%, from 100.0%" in rule["message"]
    assert (rule["passed"], rule["classes"]) == (False, ["red"])
    assert rule["signs"] == ["red/0.png", "red/3.png", "red/6.png"]


@pytest.mark.parametrize("kept", [2, 5])
def test_a_rare_class_that_is_lost_fails(kept):
    paint_signs(90)
    for path in sorted(Path("signs/red").iterdir())[kept:]:
        path.unlink()
    baseline(0, "--attacks", "shadow")
    report = check("-m", colour_model("new.onnx", **BLIND_TO_RED), *AGAINST, code=1)
    assert failed(report) == ["no class is lost"]
    assert (report["rules"][-1]["classes"], len(report["rules"][-1]["signs"])) == (["red"], kept)


def test_a_model_passes_against_itself_beside_another():
    baseline(24)
    report = check(*NET, "-m", colour_model("other.onnx", bias=(0.1, 0, 0)), *AGAINST)
    assert report["verdict"] == "pass"


@pytest.mark.parametrize(
    ("record", "grouped"),
    [
        ({"id": "14/cam_20240512_00017.png"}, False),
        ({"id": "14/20240_00017.png"}, False),
        ({"id": "14/00003_00017.png"}, False),
        ({"id": "14/00002_00003_00017.png"}, False),
        ({"id": "14/00003_00017.ppm"}, True),
        ({"id": "Train/14/00014_00003_00017.png"}, True),
        ({"id": "a.png", "Track": "7"}, True),
        ({"id": "a.png", "TRACK_ID": 0}, True),
        ({"id": "a.png", "Group": "x"}, True),
    ],
)
def test_groups_come_from_a_column_or_from_gtsrb_itself(record, grouped):
    assert (Sample(np.zeros((1, 1, 3)), record | {"label": "14"}).group is not None) == grouped


@pytest.mark.parametrize("removed", [1, 8])
def test_images_that_are_gone_are_an_error(removed):
    baseline(12)
    for path in sorted(Path("signs").rglob("*.png"))[:removed]:
        path.unlink()
    problem = check(*NET, *AGAINST, code=2)["problems"][-1]
    assert f"has {removed} image" in problem
    assert "blue/11.png" in problem
    shell(problem.rpartition(": ")[2])
    assert check(*NET, *AGAINST)["verdict"] == "pass"


def test_other_masks_are_an_error():
    baseline(6)
    Image.fromarray(np.hypot(*(np.indices((24, 24)) - 11.5)) < 10).save("mask.png")
    assert "other masks" in check(*NET, *AGAINST, "--mask", "mask.png", code=2)["problems"][0]


def test_a_baseline_that_cannot_be_paired_is_refused():
    report = baseline(12)
    against = ("check", "signs", *NET, *QUICK, "--baseline")
    assert "made with --seed 0" in refusal(*against, "old.json", "--seed", "1")
    assert "lacks laser" in refusal(*against, "old.json", "--attacks", "laser")
    assert "no whole report (" in refusal(*against, "net.json")
    Path("cut.json").write_text(json.dumps(report | {"signs": report["signs"][:9]}))
    assert "has been edited" in refusal(*against, "cut.json")
    for path in Path("signs").rglob("*.png"):
        Image.open(path).rotate(90).save(path)
    assert "only 0 of these 12" in natadv(*against, "old.json", code=2).stderr


def test_format_1_opens_whole():
    stored = json.loads((path := ROOT / "tests/stored/report-1.json").read_text())
    report = read_report(path)
    assert [t.worst.correct for t in report.models[0].tests] == [
        t["worst"]["correct"] for t in stored["models"][0]["tests"]
    ]
    for sign, old in zip(report.signs, stored["signs"], strict=True):
        (result,) = sign.results
        counts = [test.draws.count("correct") for test in result.tests]
        assert [
            result.clean == "correct",
            *counts,
            *(t.worst == "correct" for t in result.tests),
        ] == old["correct"][0]


def test_format_1_gives_its_clean_accuracy_and_the_command_that_remakes_it():
    paint_signs()
    stored = (ROOT / "tests/stored/report-1.json").read_text()
    Path("old.json").write_bytes(stored.encode("utf-16"))  # as Windows PowerShell redirects it
    Path("natadv.toml").write_text('baseline = "old.json"')
    report = check("-m", colour_model("new.onnx", **BLIND_TO_RED), code=2)
    assert "66.7%, from 100.0%" in report["rules"][0]["message"]
    (problem,) = report["problems"]
    assert "shadow, reflect by an older method" in problem
    assert "--model=net.onnx" in problem
    shell(problem.rpartition(": ")[2])
    assert check(*NET)["verdict"] == "pass"


def test_format_2_opens_whole_and_gives_its_clean_accuracy():
    paint_signs()
    stored = json.loads((path := ROOT / "tests/stored/report-2.json").read_text())
    assert_holds(json.loads(msgspec.json.encode(read_report(path))), stored)
    shutil.copy(path, "old.json")
    report = check(*NET, *AGAINST, "--attacks", "sticker", code=2)  # a later release's default
    assert [rule["name"] for rule in report["rules"]][:-1] == ["no regression in clean accuracy"]
    assert "100.0%, from 100.0%" in report["rules"][0]["message"]
    assert "shadow, reflect, sticker by an older method" in report["problems"][0]


def test_format_3_opens_whole_and_gives_typical_accuracy_after_the_search_has_changed():
    paint_signs()
    stored = json.loads((path := ROOT / "tests/stored/report-3.json").read_text())
    assert_holds(json.loads(msgspec.json.encode(read_report(path))), stored)
    report = checked(baseline=str(path))
    assert all(rule.passed for rule in report.rules)
    assert "no regression in shadow, typical" in [rule.name for rule in report.rules]
    assert not any("worst" in rule.name for rule in report.rules)
    assert report.verdict == "error"
    assert "shadow, reflect by an older method" in report.problems[0]
