"""Bad input gets one line that names the file and the fix, and costs no other result."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from natadv_core.runtime.gpu import gpu_count
from tests.support import STOP, colour_model, encoded, lines, natadv, pictures, refusal, swatch

JPEG = encoded(Image.open(STOP), "JPEG")


def test_bad_files_are_named_and_the_rest_is_processed():
    Path("in/14").mkdir(parents=True)
    for name in ("14/a.png", "14/z.png"):
        shutil.copy(STOP, f"in/{name}")
    Path("in/14/text.png").write_text("hello, world")
    Path("in/14/cut.png").write_bytes(STOP.read_bytes()[:-5])
    Path("in/14/empty.jpg").touch()
    swatch("in/14/blank.png", size=(64, 64))
    done = natadv("damage", "in", "gone.png", code=2)
    assert [sample.id for sample in pictures(done)] == ["14/a.png", "14/z.png"]
    expected = ["blank.png: no sign", "cut.png: the PNG is cut off", "empty.jpg: it is empty"]
    expected += ["text.png: not an image", "gone.png: cannot read"]
    assert all(part in line for part, line in zip(expected, done.stderr.splitlines(), strict=True))


@pytest.mark.parametrize(("path", "cause"), [("", "is empty"), ("x" * 300, "too long")], ids=len)
def test_a_bad_path_costs_no_other(path, cause):
    swatch("bystander.png")
    done = natadv("classify", path, STOP, code=2)
    assert [record["id"] for record in lines(done)] == ["stop.png"]
    assert cause in done.stderr


def test_a_cut_off_stream_keeps_the_whole_images():
    done = natadv("classify", stdin=(STOP.read_bytes() * 3)[:-100], code=2)
    assert len(lines(done)) == 2
    assert "stdin: the PNG is cut off" in done.stderr


@pytest.mark.parametrize(
    ("stdin", "cause"),
    [
        (b"", "empty"),
        (b"\n\n", "empty"),
        (b'{"image": "data:image/png;base64,iVBO', "not a whole JSON record"),
        (b'{\n  "image": "a.png"\n}\n', "jq -c"),
        (b'{"id": "a", "prediction": {}}\n', "no image"),
        (b'{"image": 3}\n', "path or a data URI"),
        (JPEG * 2, "several JPEGs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_stdin(stdin, cause):
    assert cause in refusal("classify", stdin=stdin)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("damage", "--alpha", "1.6"), "--alpha must be from 0 to 1.5"),
        (("damage", "--alpha", "nan"), "--alpha must be"),
        (("damage", "--kinds", "rust,mould"), "'mould' is unknown"),
        (("damage", "--minimize"), "add -m"),
        (("damage", "-m", "gtsrb", "--budget", "0"), "--budget must be"),
        (("damage", "-m", "gtsrb", "--budget", "20001"), "to 20,000"),
        (("damage", "-m", "gtsrb", "--search", "paper", "--budget", "1000001"), "to 1,000,000"),
        (("damage", "-m", "gtsrb", "--views", "257"), "to 256"),
        (("leafgrid", "--leaf", "birch"), "maple, oak, poplar"),
        (("leafgrid", "--ratios", "big"), "--ratios takes numbers"),
        (("leafgrid", "--search", "paper", "--step", "0.001"), "raise --step"),
        (("classify", "--label", "Stpo"), "stop.png: the model has no class 'Stpo'; did you mean"),
        (("classify", "-m", "gone.onnx"), "gone.onnx: no such model"),
        (("classify", "-m", STOP), "stop.png is not a usable ONNX model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_options(arguments, cause):
    assert cause in refusal(*arguments, STOP)


@pytest.mark.parametrize("search", ["adaptive", "paper"])
def test_a_leaf_that_cannot_fit(search):
    strip = Image.new("L", (256, 256))
    strip.paste(255, (20, 120, 236, 136))
    strip.save("strip.png")
    options = ("--search", search, "--ratios", "1", "--mask", "strip.png")
    assert "no leaf fits" in refusal("leafgrid", STOP, *options)


def test_bad_masks():
    wrong, empty = swatch("m.png", size=(20, 10)), swatch("e.png", (0, 0, 0), (256, 256))
    assert "mask is 20x10 but the image is 256x256" in refusal("damage", STOP, "--mask", wrong)
    assert "mask is empty" in refusal("damage", STOP, "--mask", empty)


def test_nan_scores():
    assert "net.onnx gave NaN" in refusal("classify", STOP, "-m", colour_model(bias=(np.nan, 0, 0)))


def test_cuda_is_real_or_an_error():
    if gpu_count():
        (record,) = lines(natadv("classify", STOP, "--device", "cuda"))
        assert record["prediction"]["device"] == "cuda"
    else:
        assert "fell back to the CPU" in refusal("classify", STOP, "--device", "cuda", code=3)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("damage", STOP, "--mask", ""), "--mask has an empty value"),
        (("damage", STOP, "--mask="), "--mask= has an empty value"),
        (("mask", STOP, "-o", ""), "-o has an empty value"),
        (("compare", "", STOP), "BEFORE must be"),
    ],
)
def test_an_unset_variable_never_means_the_current_folder(words, cause):
    assert cause in refusal(*words)
