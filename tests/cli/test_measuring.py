"""edges and compare."""

import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from PIL import Image

from natadv_core.metrics.edges import CHANGES
from tests.support import SIGNS, SPEED, STOP, lines, load, natadv, refusal, swatch


def test_mask_leafgrid_edges():
    leafy = natadv("leafgrid", stdin=natadv("mask", SPEED).stdout)
    (record,) = lines(natadv("edges", "--draw", "maps", stdin=leafy.stdout))
    assert all(record["edges"]["change"][name] >= 0 for name in CHANGES)
    assert load("maps/speed-30.png").pixels[..., 0].sum() == 255 * record["edges"]["length"]


def test_against_gives_what_the_record_gives():
    natadv("damage", SIGNS, "--count", "2", "-o", "worn")
    recorded, named = (
        lines(natadv("edges", "worn", *extra)) for extra in ((), ("--against", SIGNS))
    )
    assert recorded == named
    assert len(named) == 16
    assert "change" not in lines(natadv("edges", STOP))[0]["edges"]


def test_summaries_split_fooled_from_held():
    signs = SPEED, SIGNS / "13/yield.png"
    attacked = natadv("leafgrid", *signs, "--budget", "150", "--no-judge").stdout
    for tool, metric in (("edges", "intensity_diff"), ("compare", "ssim")):
        rows = {row["metric"]: row for row in lines(natadv(tool, "--summary", stdin=attacked))}
        assert (rows[metric]["fooled"]["count"], rows[metric]["held"]["count"]) == (1, 1)


def test_compare_agrees_with_the_attack_from_records_or_from_files():
    natadv("damage", SIGNS, "-o", "worn")
    recorded = lines(natadv("compare", "worn", "--sheet", "sheet.png", "-m", "gtsrb"))
    for record in recorded:
        assert all(
            record["compare"][key] == record["attack"][key] for key in ("ssim", "legibility")
        )
    assert Image.open("sheet.png").size == (1524, 648)
    for path in Path("worn").rglob("*.png"):  # saved by another program, without the record
        Image.open(path).save(path.with_suffix(".bmp"))
        path.unlink()
    paired = lines(natadv("compare", SIGNS, "worn"))
    assert [r["compare"] for r in paired] == [r["compare"] for r in recorded]


def test_unpaired_files_on_either_side_are_named():
    for name in ("a/both.png", "a/left.png", "b/both.png", "b/right.png"):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(STOP, name)
    done = natadv("compare", "a", "b", code=2)
    assert [(r["id"], r["compare"]["ssim"]) for r in lines(done)] == [("both.png", 1)]
    assert "b/right.png: a has no original" in done.stderr
    assert "a/left.png: no image is paired" in done.stderr


def test_a_pair_without_a_sign_has_everything_but_legibility():
    done = natadv("compare", swatch("a.png"), swatch("b.png", "blue"))
    assert (lines(done)[0]["compare"]["coverage"], lines(done)[0]["compare"]["legibility"]) == (
        1,
        None,
    )
    assert "no sign found" in done.stderr


def test_refusals():
    Path("empty").mkdir()
    assert "16x16 but its original is 256x256" in refusal("compare", STOP, swatch("a.png"))
    assert "16x16 but its original is 256x256" in refusal("edges", "a.png", "--against", STOP)
    assert "no original" in refusal("compare", STOP)
    assert "no images" in refusal("edges", "empty", "--summary")
    assert "--low" in refusal("edges", STOP, "--low", "200")
    assert "another file" in refusal("compare", STOP, STOP, "--lpips-heads", "a.png")


@pytest.mark.skipif(not find_spec("lpips"), reason="needs the lpips package, for its weights")
@pytest.mark.usefixtures("data")  # it downloads the trunk, so it runs with the real-data tests
def test_lpips_matches_its_authors_implementation():
    (record,) = lines(natadv("compare", STOP, SPEED, "--lpips"))
    assert record["compare"]["lpips"] == pytest.approx(0.5748, abs=2e-4)
