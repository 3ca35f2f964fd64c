import json
import shutil
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from PIL import Image

from tests.support import ROOT, SIGNS, SPEED, STOP, encoded, lines, natadv, pictures, refusal


def right(*arguments, stdin=b""):
    return [r["prediction"]["correct"] for r in lines(natadv("classify", *arguments, stdin=stdin))]


def test_purify_undoes_wear_and_leaves_a_clean_sign_readable():
    worn = natadv("damage", SIGNS, "--alpha", 1.2).stdout
    before, after = (
        np.mean([r["compare"]["psnr"] for r in lines(natadv("compare", stdin=images))])
        for images in (worn, natadv("purify", stdin=worn).stdout)
    )
    assert after > before + 1
    assert all(right(SIGNS, "--defense", "purify"))


@pytest.mark.parametrize("size", [(1, 1), (15, 33), (700, 300)])
def test_purify_takes_any_size(size):
    (result,) = pictures(natadv("purify", stdin=encoded(Image.open(STOP).resize(size))))
    assert result.pixels.shape[1::-1] == size


@pytest.mark.parametrize("defense", ["purify", "restore"])
def test_an_attack_on_the_defended_model_fools_the_pipe(defense):
    options = ("-m", "gtsrb", "--alpha", 1.5, "--label", 1, "--defense", defense)
    (found,) = pictures(natadv("damage", SPEED, *options))
    photo = encoded(Image.fromarray(found.pixels))
    (read,) = lines(natadv("classify", stdin=natadv(defense, stdin=photo).stdout))
    assert found.record["attack"]["status"] == "fooled"
    assert read["prediction"]["top"] == found.record["prediction"]["top"]


def test_check_reports_both_settings_as_the_commands_give_them():
    for label in ("1", "2", "14", "18"):
        shutil.copytree(SIGNS / label, f"signs/{label}")
    Path("natadv.toml").write_text('defense = "purify"\nattacks = "wear"\nbudget = 150\ndraws = 1')
    outputs = ("--markdown", "out.md", "--html", "out.html")
    report = json.loads(natadv("check", "signs", "--strengths", "wear=1.5", *outputs).stdout)
    wear, defended = ("damage", "signs", "--alpha", 1.5), ("--defense", "purify")
    search = (*wear, "-m", "gtsrb", "--budget", 150)
    drawn, unaware, aware = (
        np.array(right(*defended, stdin=natadv(*command).stdout))
        for command in ((*wear, "--min-legibility", 0.8), search, (*search, *defended))
    )
    (test,) = report["models"][0]["tests"]
    assert report["defense"] == "purify"
    assert test["unaware"]["correct"] == (drawn & unaware).sum()
    assert test["worst"]["correct"] == (drawn & unaware & aware).sum() < 4
    assert "unaware of the defense" in Path("out.md").read_text()
    assert "--defense=purify" in Path("out.html").read_text()


def test_a_purifier_in_format_1_still_runs():
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 18], metadata_props: ["natadv-purifier": "{}"]>
        invert (float[1,3,64,64] images, float[1,h] down, float[1,w] across, float[1,h,w,3] colours)
            => (float[1,h,w,3] clean) <float one = {1}> { clean = Sub(one, colours) }
    """)
    model.metadata_props[0].value = '{"format": 1}'
    onnx.save(model, "own.onnx")
    (result,) = pictures(natadv("purify", STOP, "--purifier", "own.onnx"))
    assert np.array_equal(result.pixels, 255 - np.asarray(Image.open(STOP)))


def test_other_files_are_no_defense():
    classifier = ROOT / "models/natadv_models/weights/gtsrb.onnx"
    assert "give purify, restore" in refusal("classify", STOP, "--defense", "jpeg")
    assert "no purifier or generator" in refusal("check", SIGNS, "--defense", classifier)
    assert "is no purifier" in refusal("purify", STOP, "--purifier", classifier)


def test_the_hardened_model_reads_the_clean_examples():
    assert right(SIGNS, "-m", "gtsrb-robust") == [True] * 8


def test_the_hardened_model_reads_wear_that_fooled_the_plain_one():
    worn = natadv("damage", SIGNS, "-m", "gtsrb", "--alpha", 1.5, "--budget", 80).stdout
    assert sum(right("-m", "gtsrb-robust", stdin=worn)) >= sum(right(stdin=worn)) + 3
