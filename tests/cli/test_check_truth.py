"""A figure means its label, and a check that could not have failed does not pass."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from natadv_core.attacks.instance import AttackInstance
from natadv_core.check.ladder_search import LadderSearch
from natadv_core.check.settings import AttackSettings
from natadv_core.data.sign_image import SignImage
from natadv_core.models.classifier import Classifier
from natadv_core.perturbations.reflect import Reflection
from tests.checking import NET, QUICK, check, checked, failed, paint_signs
from tests.core.test_attacks import example, redness_model
from tests.support import EIGHT_BITS, SIGNS, STOP, colour_model, lines, natadv, pictures, refusal

OPAQUE_ROUNDING = [("Round",), ("Mul", "ones")]


def worst(report, model=0):
    return [test["worst"]["correct"] for test in report["models"][model]["tests"]]


def test_weather_comes_at_its_stated_severity():
    options = ("--attacks", "fog", "--strengths", "fog=5", "--draws", "1", "--budget", "2")
    (report,) = lines(natadv("check", SIGNS, *options, "-j", "1"))
    (test,) = report["models"][0]["tests"]
    foggy = natadv("weather", SIGNS, "--kind", "fog", "--severity", "5")
    (summary,) = lines(natadv("classify", "--summary", stdin=foggy.stdout))
    hidden = [result.record["attack"]["legibility"] < 0.8 for result in pictures(foggy)]
    assert (test["applied"], test["method"]["draws"]) == (5, "as drawn")
    assert test["typical"]["correct"] == summary["correct"]
    assert test["typical_ssim"] == pytest.approx(
        np.mean([r.record["attack"]["ssim"] for r in pictures(foggy)]), abs=1e-3
    )
    assert test["illegible"] == np.mean(hidden) > 0.5


def test_an_illegible_draw_is_made_again_at_the_same_strength():
    first, floored = (
        [
            result.record["attack"]
            for result in pictures(natadv("laser", SIGNS, "--strength", 1, *floor))
        ]
        for floor in ((), ("--min-legibility", 0.8))
    )
    assert {(attack["intensity"], attack["legibility"] >= 0.8) for attack in floored} == {(1, True)}
    options = ("--attacks", "laser", "--strengths", "laser=1", "--draws", "1", "--budget", "2")
    (test,) = lines(natadv("check", SIGNS, *options, "-j", "1"))[0]["models"][0]["tests"]
    assert test["applied"] == 1
    assert test["illegible"] == np.mean([attack["legibility"] < 0.8 for attack in first]) > 0


def test_a_failure_counts_from_the_mildest_test_that_it_fits():
    paint_signs()
    options = {"attack": {"leaves": AttackSettings([0.2, 0.35, 0.5])}, "min_legibility": 0}
    report = checked(attacks=["leaves", "reflect"], budget=60, draws=1, **options)
    searched = [failure for failure in report.failures if failure.found_by == "search"]
    assert {failure.attack for failure in searched} == {"leaves", "reflect"}
    for failure in searched:
        ladder = report.settings.strengths[failure.attack]
        assert failure.strength == min(s for s in ladder if s >= failure.applied)


def test_blur_is_not_searched_and_each_severity_is_scored_once():
    paint_signs(3)
    assert checked(attacks=["blur"], draws=3).models[0].queries <= 3 * (2 + 3)


def test_the_queries_reported_are_the_images_scored_and_searches_share_the_clean_one(monkeypatch):
    paint_signs(1)
    shown, score = [], Classifier.score

    def recorded(model, images):
        shown.extend(images := list(images))
        return score(model, images)

    monkeypatch.setattr(Classifier, "score", recorded)
    report = checked(attacks=["wear", "shadow", "reflect"], draws=1)
    del shown[:2]  # the forecast's, which times the model
    assert report.models[0].queries == len(shown)
    assert sum(np.array_equal(image, shown[0]) for image in shown) == 2


def test_a_search_gives_up_sooner_where_no_draw_has_moved_the_model():
    sample, model = example(), redness_model(50)
    instance = AttackInstance(sample, SignImage(sample.pixels, sample.mask), Reflection(0.5))

    def spent(drawn):
        (result,) = LadderSearch(model, 100, True, drawn=drawn).downward([instance])
        return result.oracle.queries

    assert spent({0.5: 1}) == pytest.approx(100 * (1 - 1 / 1.56), abs=4)
    assert spent({0.25: 0, 0.5: 1}) == pytest.approx(100 * (1 - 1 / 2.6), abs=4)


@pytest.mark.parametrize(("left", "searched"), [(0.9, [0.5]), (0.6, [0.5, 0.25])])
def test_a_milder_strength_is_searched_where_a_draw_came_close(left, searched):
    sample, strengths = example(), (0.1, 0.25, 0.5)
    sign = SignImage(sample.pixels, sample.mask)
    ladder = [AttackInstance(sample, sign, Reflection(strength)) for strength in strengths]
    search = LadderSearch(redness_model(5), 20, True, drawn={0.1: 1, 0.25: left, 0.5: 1})
    assert [own.instance.perturbation.strength for own in search.downward(ladder)] == searched


def test_a_row_shows_the_strength_really_applied():
    paint_signs(6)
    strict = (*NET, "--min-legibility", "1", "--markdown", "out.md")
    test = check(*strict)["models"][0]["tests"][2]
    assert test["applied"] < 0.1 < test["strength"]
    assert f"darkness 0.6 (draws&#58; {test['applied']:.3g})" in Path("out.md").read_text()
    assert "tests nothing" in check(*strict, "--min-accuracy", "0.9", code=2)["problems"][0]


@pytest.mark.parametrize("rules", [(), ("--min-accuracy", "0")])
def test_without_a_rule_it_only_measures(rules):
    paint_signs(6)
    assert (
        check(*NET, *rules, "--html", "out.html", "--markdown", "out.md")["verdict"] == "measured"
    )
    for text in map(Path.read_text, Path().glob("out.*")):
        assert ("Measured" in text, "Passed" in text) == (True, False)
    assert "no rule is set" in refusal("check", "signs", *NET, *rules, "--junit", "out.xml")


def test_a_model_whose_scores_vary_is_refused():
    paint_signs(6)
    model = colour_model(after=[("RandomNormalLike",)])
    assert "other scores each time" in natadv("check", "signs", "-m", model, code=2).stderr


def test_a_rounded_output_is_as_easy_to_fool_as_its_twin():
    paint_signs(24)
    sharp = {"weights": 3000 * np.eye(3)}
    twin = check("-m", colour_model(**sharp), "--budget", "30")
    for ending in ({"ending": "Softmax"}, {"ending": "Softmax", "after": EIGHT_BITS}):
        assert worst(check("-m", colour_model(**sharp, **ending), "--budget", "30")) == worst(twin)
    assert min(worst(twin)) < 20


def test_scores_that_cannot_be_unrounded_decide_no_rule_on_searches():
    paint_signs(6)
    model = ("-m", colour_model(weights=3000 * np.eye(3), ending="Softmax", after=OPAQUE_ROUNDING))
    assert check(*model, "--min-accuracy", "0.1")["verdict"] == "pass"
    assert "only 0 and 1" in check(*model, "--min-worst-accuracy", "0.1", code=2)["problems"][0]


def test_a_failure_counts_for_every_model_that_it_fools():
    paint_signs(24)
    blind = colour_model(
        "blind.onnx", weights=3000 * np.eye(3), ending="Softmax", after=OPAQUE_ROUNDING
    )
    alone, both = check("-m", blind), check("-m", blind, *NET)
    assert sum(worst(both)) < sum(worst(alone))
    assert all(own <= other for own, other in zip(worst(both), worst(both, 1), strict=True))
    assert ("blind", "net") in {(f["model"], f["found_on"]) for f in both["failures"]}


@pytest.fixture
def stop_mask():
    Path("signs/14").mkdir(parents=True)
    shutil.copy(STOP, "signs/14/stop.png")
    return pictures(natadv("mask", STOP))[0].mask


def label_map(mask, kind):
    values = np.where(mask, 1, 255 * cv2.dilate(mask.astype(np.uint8), np.ones((9, 9))))
    if kind == "grey":
        return Image.fromarray(values.astype(np.uint8))
    if kind == "16 bits":
        return Image.fromarray(values.astype(np.uint16))
    if kind == "trimap":
        return Image.fromarray(np.select([mask, values > 0], [1, 3], 2).astype(np.uint8))
    image = Image.fromarray(values.astype(np.uint8))
    image.putpalette([0, 0, 0, 0, 0, 64] + [0] * 3 * 253 + [224, 224, 192])
    return image


@pytest.mark.parametrize("kind", ["grey", "16 bits", "trimap", "palette"])
def test_a_label_map_gives_the_sign(stop_mask, kind):
    label_map(stop_mask, kind).save("mask.png")
    assert np.array_equal(pictures(natadv("mask", STOP, "--mask", "mask.png"))[0].mask, stop_mask)


def test_a_mask_that_is_not_the_sign_is_refused(stop_mask):
    inner = cv2.erode(stop_mask.astype(np.uint8), np.ones((21, 21))) > 0
    corner = np.zeros_like(stop_mask)
    corner[:40, :40] = True
    for mask, cause in (
        (~stop_mask, "invert it"),
        (stop_mask & ~inner, "outline"),
        (corner, "misses"),
    ):
        Image.fromarray(mask).save("mask.png")
        assert cause in natadv("check", "signs", *QUICK, "--mask", "mask.png", code=2).stderr
    Image.fromarray(inner).save("mask.png")
    natadv("check", "signs", *QUICK, "--mask", "mask.png")


def test_a_lost_class_fails_its_floor():
    paint_signs(24)
    for path in sorted(Path("signs/red").iterdir())[1:]:
        path.unlink()
    blind = ("-m", colour_model("new.onnx", bias=(-9, 0, 0)), "--min-accuracy", "0.8")
    assert check(*blind)["verdict"] == "pass"
    report = check(*blind, "--min-class-accuracy", "0.8", code=1)
    assert failed(report) == ["class red, clean accuracy", "class red, typical accuracy"]
    Path("natadv.toml").write_text(
        "[class.RED]\nmin_accuracy = 0\n[class.2]\nmin-worst-accuracy = 1"
    )
    assert failed(check(*blind, "--min-class-accuracy", "0.8", code=1)) == [
        "class blue, worst-case accuracy"
    ]


@pytest.mark.parametrize("rule", ["critical = 'blue'", "[class.blue]\nmin-accuracy = 0.5"])
def test_a_rule_on_a_class_without_images_is_an_error(rule):
    paint_signs()
    shutil.rmtree("signs/blue")
    Path("natadv.toml").write_text(rule)
    assert "blue has a rule, but no image" in check(*NET, code=2)["problems"][0]


def test_a_critical_pair_gets_a_search_of_its_own():
    paint_signs()
    # Green is much the nearer rival, so a plain search ends there.
    model = ("-m", colour_model(bias=(0, 0.02, -0.3)), "--draws", "1", "--budget", "40")
    shutil.rmtree("signs/blue")
    assert ("red", "blue") not in {(f["label"], f["read_as"]) for f in check(*model)["failures"]}
    Path("natadv.toml").write_text("critical = [['red', 'blue']]")
    report = check(*model, code=1)
    assert failed(report) == ["red is never read as blue"]
    critical = [failure for failure in report["failures"] if failure["critical"]]
    assert {(f["label"], f["read_as"], f["found_by"]) for f in critical} == {
        ("red", "blue", "targeted search")
    }
    assert set(report["rules"][0]["signs"]) == {failure["id"] for failure in critical}
    sturdy = colour_model("sturdy.onnx", bias=(0, 0, -9))
    assert check("-m", sturdy, "--critical", "red -> blue")["verdict"] == "pass"
