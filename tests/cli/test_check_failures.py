"""Every failure has a name, and a file if one is wanted."""

from pathlib import Path

from tests.checking import NET, check, paint_signs
from tests.support import SPEC, colour_model, lines, natadv, refusal


def files():
    return {path.relative_to("failures").as_posix() for path in Path("failures").rglob("*.png")}


def test_every_failure_is_written_and_is_misread_as_listed():
    paint_signs()
    Path("signs/red").rename("signs/0")
    colour_model(bias=(0, 0.2, 0), spec=SPEC | {"labels": ["../30 km/h", "green", "blue"]})
    check(*NET, "-o", "kept")
    report = check(*NET, "-o", "kept", "--failures", "failures")
    listed = {failure["file"]: failure for failure in report["failures"]}
    assert {failure["found_by"] for failure in listed.values()} == {"clean", "draw", "search"}
    (model,) = report["models"]
    wrong_draws = sum(
        test["typical"]["total"] - test["typical"]["correct"] for test in model["tests"]
    )
    assert sum(failure["found_by"] == "draw" for failure in report["failures"]) == wrong_draws
    assert files() == listed.keys()
    for record in lines(natadv("classify", "failures", *NET)):
        failure, prediction = listed[record["id"]], record["prediction"]
        assert (prediction["outcome"], prediction["label"]) == ("misread", failure["read_as"])
        assert record["failure"]["label"] == failure["label"]
        assert record["source"] == failure["id"]
    natadv("explain", Path("failures", next(iter(listed))), *NET, "-o", "why.png")


def test_a_second_check_replaces_only_its_own_failures():
    paint_signs()
    colour_model(bias=(-0.15, 0, 0))
    first = check(*NET, "--failures", "failures")["failures"]
    Path("failures/red/mine.png").write_bytes(Path("failures", first[0]["file"]).read_bytes())
    other = check("-m", colour_model("other.onnx", bias=(0, 0.2, 0)), "--failures", "failures")[
        "failures"
    ]
    again = check(*NET, "--strengths", "reflect=0.25", "--failures", "failures")["failures"]
    assert {failure["file"] for failure in first} - {failure["file"] for failure in again}
    assert files() == {"red/mine.png", *(failure["file"] for failure in [*other, *again])}


def test_failures_are_kept_apart_from_the_inputs():
    paint_signs(3)
    for folder in ("signs", "signs/failures"):
        assert "overlaps" in refusal("check", "signs", *NET, "--failures", folder)


def test_classify_sums_up_by_class():
    paint_signs()
    model = ("-m", colour_model(bias=(-9, 0, 0)))
    (summary,) = lines(natadv("classify", "signs", *model, "--summary"))
    assert (summary["images"], summary["correct"], summary["accuracy"]) == (12, 8, 0.6667)
    assert [(c["label"], c["correct"]) for c in summary["classes"]] == [
        ("red", 0),
        ("green", 4),
        ("blue", 4),
    ]
    table = natadv("classify", "signs", *model, "--summary", "--csv").stdout.splitlines()
    assert (table[1], table[-1]) == (b"0,red,4,0,0.0", b",all classes,12,8,0.6667")
    assert "no label" in refusal("classify", "signs/red/0.png", *model, "--summary")
