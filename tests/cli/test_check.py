"""The gate: its figures, its rules, its settings, and how it fails closed."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.checking import NET, QUICK, check, failed, paint_signs
from tests.support import ROOT, SIGNS, SPEC, colour_model, lines, natadv, refusal, swatch


@pytest.fixture(autouse=True)
def _signs():
    paint_signs()


def test_the_figures_are_those_of_the_separate_commands():
    (model,) = check(*NET, "--strengths", "reflect=0.9", "--attacks", "reflect")["models"]
    test = model["tests"][-1]
    drawn = b"".join(
        natadv("reflect", "signs", "--strength", 0.9, "--min-legibility", 0.8, "--seed", s).stdout
        for s in (0, 1)
    )
    draws = [r["prediction"]["correct"] for r in lines(natadv("classify", *NET, stdin=drawn))]
    searched = lines(natadv("reflect", "signs", "--strength", 0.9, *NET, "--budget", 8, "--json"))
    held = np.array([r["attack"]["status"] == "held" for r in searched]) & draws[:12] & draws[12:]
    assert (model["clean"]["correct"], model["clean"]["total"]) == (12, 12)
    assert (test["typical"]["correct"], test["typical"]["total"]) == (sum(draws), 24)
    assert 0 < test["worst"]["correct"] == held.sum() < 12
    assert test["worst"]["interval"][0] < test["worst"]["accuracy"] < test["worst"]["interval"][1]
    assert sum(confusion["images"] for confusion in model["confusions"]) >= 12 - held.sum()


def test_the_default_check_runs_every_natural_perturbation():
    (report,) = lines(done := natadv("check", SIGNS, "--budget", "6", "--draws", "1", "-j", "1"))
    (model,) = report["models"]
    names = ["wear", "leaves", "shadow", "laser", "reflect", "sticker"]
    names += ["brightness", "blur", "fog", "snow"]
    assert list(report["settings"]["strengths"]) == names
    for name in names:
        worst = [t["worst"]["correct"] for t in model["tests"] if t["attack"] == name]
        assert worst == sorted(worst, reverse=True)
    drawn = [t["typical"]["accuracy"] for t in model["tests"] if t["attack"] in ("wear", "sticker")]
    low, high = model["real_world"]["interval"]
    assert low < model["real_world"]["accuracy"] == pytest.approx(np.mean(drawn), abs=1e-4)
    assert f"keeps {np.mean(drawn):.1%} ({100 * low:.0f} to {100 * high:.0f})" in done.stderr
    assert model["least_wear"]["total"] == model["clean"]["correct"] == 8
    assert [own["worst"] for own in model["classes"]] == sorted(
        c["worst"] for c in model["classes"]
    )


def test_exit_1_means_that_a_rule_failed():
    assert check(*NET, "--min-accuracy", "0.5")["verdict"] == "pass"
    done = natadv("check", "signs", *NET, *QUICK, "--min-worst-accuracy", "1", code=1)
    assert "failed: net: reflect 0.5, worst-case accuracy" in done.stderr
    assert lines(done)[0]["verdict"] == "fail"


def test_it_fails_closed():
    Path("signs/red/broken.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    report = check(*NET, "--min-worst-accuracy", "1", code=2)
    assert (report["verdict"], report["images"]) == ("error", 12)
    assert "broken.png" in report["problems"][0]
    shutil.rmtree("signs")
    Path("signs").mkdir()
    assert (
        check(*NET, "--junit", "out.xml", "--min-accuracy", "1", code=2)["problems"][0]
        == "no image could be checked"
    )
    assert "<error" in Path("out.xml").read_text()
    assert "empty" in natadv("check", *NET, code=2).stderr
    assert "no label" in natadv("check", swatch("plain.png"), *NET, code=2).stderr


@pytest.mark.parametrize(
    "model",
    [{"spec": SPEC | {"channels": "bgr"}}, {"weights": np.zeros((3, 3)), "bias": (1, 0, 0)}],
)
def test_accuracy_near_chance_is_an_error(model):
    report = check("-m", colour_model("wrong.onnx", **model), code=2)
    assert "near chance" in report["problems"][0]


def test_an_image_without_a_sign_never_helps_a_model_pass():
    swatch("signs/red/blank.png", size=(64, 64))
    assert "no sign found in 1 of 13" in check(*NET, code=2)["problems"][0]
    paint_signs(24)
    report = check(*NET)
    assert report["unmasked"] == ["red/blank.png"]
    assert report["models"][0]["tests"][0]["worst"]["correct"] <= 24 < report["images"]


def test_groups_widen_the_intervals():
    rows = [f"{p},{p.parent.name},{p.parent.name}" for p in sorted(Path("signs").rglob("*.png"))]
    Path("tracks.csv").write_text("\n".join(["path,label,group", *rows]))
    (grouped,), alone = lines(natadv("check", "tracks.csv", *NET, *QUICK)), check(*NET)
    assert (grouped["groups"], alone["groups"]) == (3, 12)
    assert grouped["models"][0]["clean"]["interval"][0] < alone["models"][0]["clean"]["interval"][0]


def test_several_models_are_compared_and_transfer_is_measured():
    twin, sturdy = colour_model("twin.onnx"), colour_model("other.onnx", bias=(0.1, 0, 0))
    paint_signs(36)
    report = check(*NET, "-m", twin, "-m", sturdy)
    assert [model["name"] for model in report["models"]] == ["net", "twin", "other"]
    assert report["models"][0]["tests"] == report["models"][1]["tests"]
    shares = {
        (t["attack"], t["source"], t["target"]): t["fooled"] / t["total"]
        for t in report["transfer"]
    }
    assert shares["reflect", "net", "twin"] == 1 > shares["reflect", "net", "other"]


def test_csv():
    rows = list(
        csv.DictReader(io.StringIO(natadv("check", "signs", *NET, *QUICK, "--csv").stdout.decode()))
    )
    assert len(rows) == 1 + 2 * 6
    assert (rows[0]["case"], rows[0]["correct"], rows[1]["attack"]) == ("clean", "12", "shadow")


SETTINGS = """model = "net.onnx"
attacks = ["reflect"]
budget = 8
min_accuracy = 0.5
[{}attack.reflect]
strengths = [0.9, 0.1]
min-worst-accuracy = 1
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("natadv.toml", SETTINGS.format("")),
        ("natadv.toml", "\ufeff" + SETTINGS.format("").replace("\n", "\r\n")),
        ("pyproject.toml", "[tool.natadv]\n" + SETTINGS.format("tool.natadv.")),
    ],
)
def test_settings_come_from_a_file_and_flags_override_them(name, text):
    Path(name).write_bytes(text.encode())
    (report,) = lines(natadv("check", "signs", "-j", "1", code=1))
    assert report["settings"]["strengths"] == {"reflect": [0.1, 0.9]}
    assert failed(report)[-1] == "reflect 0.9, worst-case accuracy"
    assert lines(natadv("check", "signs", "-j", "1", "--min-worst-accuracy", "0"))[0]["rules"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("min-acuracy = 0.9", "min-acuracy"),
        ("min-accuracy = 90", "<= 1"),
        ("min-accuracy = nan", "min-accuracy"),
        ("min-accuracy = 0,9", "not valid TOML"),
        ("attacks = ['hail']", "'hail' is no attack"),
        ("", "sets nothing"),
        ("time = '5 moments'", "--time takes"),
        ("reviewed = 'gone.csv'", "gone.csv"),
        ("[attack.recolor]\nmin-accuracy = 1", "recolor has settings but would not run"),
        ("attacks = []", "no attack is chosen"),
        ("[attack.waer]\nmin-accuracy = 1", "'waer' is no attack"),
        ("[class.purple]\nmin-accuracy = 1", "no class 'purple'"),
        ("[class.red]\nmin-acuracy = 1", "min-acuracy"),
        ("[class.red]\nmin-accuracy = 1\n[class.0]\nmin-accuracy = 0", "same class"),
        ("critical = [['red', 'purple']]", "no class 'purple'"),
        ("critical = [['red', 'RED']]", "one class twice"),
        ("[attack.wear]\nstrengths = [2]", "from 0.001 to 1.5"),
    ],
)
def test_a_mistake_in_the_settings_is_never_passed_over(text, cause):
    Path("natadv.toml").write_text(text)
    assert cause in refusal("check", "signs", *NET)


def test_the_example_settings_are_valid():
    example = ("--config", ROOT / "examples/ci/natadv.toml", "--attacks", "shadow")
    (report,) = lines(natadv("check", SIGNS, *example, "-m", "gtsrb", "-j", "1"))
    assert len(report["rules"]) > 3
