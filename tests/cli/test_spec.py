import json
from pathlib import Path

import numpy as np
import pytest

from natadv_core.models.labels import text_order
from tests.exports import nearest_model, pattern_folders
from tests.support import COLOURS, EIGHT_BITS, SIGNS, colour_model, lines, natadv, refusal, swatch


@pytest.fixture(autouse=True)
def _signs():
    for index, colour in enumerate(COLOURS):
        for copy in range(3):
            swatch(f"signs/{index}/{copy}.png", colour)


def test_the_spec_found_makes_classify_right():
    # Blue, green, red from 0 to 255, with a bias that only values so large can overcome.
    model = colour_model(weights=np.eye(3)[::-1], bias=(0, 100, 0), ending="Softmax", spec=None)
    Path("net.json").touch()  # as the shell leaves it for `> net.json`
    done = natadv("spec", model, "signs")
    spec = json.loads(done.stdout)
    assert (spec["channels"], spec["range"], spec["output"]) == ("bgr", 255, "probabilities")
    assert "9 of 9" in done.stderr
    assert "several fit" in done.stderr
    Path("net.json").write_bytes(done.stdout)
    assert all(r["prediction"]["correct"] for r in lines(natadv("classify", "signs", "-m", model)))


def test_a_tie_goes_to_the_usual_scaling_and_flags_are_kept():
    flags = ("--resize", "pil-bicubic", "--labels", "red,green,blue")
    spec = json.loads(natadv("spec", colour_model(spec=None), "signs", *flags).stdout)
    assert (spec["range"], spec["resize"], spec["labels"]) == (1, "pil-bicubic", list(COLOURS))
    assert "mean" not in spec


def test_nothing_fits():
    assert "no preprocessing fits" in refusal(
        "spec", colour_model(weights=np.zeros((3, 3))), "signs"
    )


def test_the_order_and_the_doubt_are_written_and_a_wrong_order_is_not_passed_over():
    model, data = nearest_model(), pattern_folders(text_order(12), "numbered")
    flags = ("--channels", "rgb", "--range", 1, "--resize", "cv2-area")
    assert "text order" in natadv("classify", data, "-m", model, *flags, code=2).stderr
    assert "in this order: 0, 1, 10" in natadv("spec", model, data, "-o", "net.json").stderr
    assert "12 of 12 images, too few" in json.loads(Path("net.json").read_text())["doubt"]
    assert lines(natadv("classify", data, "-m", model, "--summary"))[0]["correct"] == 12


def test_a_part_of_a_recipe_in_the_metadata_is_kept_and_said():
    metadata = {"Image.BitmapPixelFormat": "Rgb8", "Image.NominalPixelRange": "NominalRange_0_255"}
    done = natadv("spec", nearest_model(metadata=metadata), pattern_folders(range(12), "numbered"))
    assert json.loads(done.stdout)["range"] == 255  # 1 reads as many, and is more usual
    assert "preprocessing from its metadata" in done.stderr


def test_named_classes_need_their_order():
    Path("signs/0").rename("signs/red")
    assert "--labels" in refusal("spec", colour_model(spec=None), "signs")


def test_what_a_model_says_of_itself_wins_a_tie():
    spec = json.loads(natadv("spec", "gtsrb", SIGNS).stdout)
    assert (spec["resize"], spec.get("crop")) == ("cv2-area", None)


def test_the_output_file_keeps_what_it_had():
    model = colour_model(weights=np.eye(3)[::-1], spec={"labels": list(COLOURS)})
    natadv("spec", model, "signs", "-o", "net.json")
    found = json.loads(Path("net.json").read_text())
    assert (found["channels"], found["labels"]) == ("bgr", list(COLOURS))
    natadv("spec", model, "signs", "-o", "net.json")
    Path("net.json").write_text(wrong := json.dumps(found | {"channels": "rgb"}))
    assert "channels bgr" in refusal("spec", model, "signs", "-o", "net.json")
    assert Path("net.json").read_text() == wrong
    natadv("spec", model, "signs", "-o", "net.json", "--force")
    assert json.loads(Path("net.json").read_text()) == found


@pytest.mark.parametrize("content", ['{"id2label": {}}', "red\ngreen", '["red"]'])
def test_no_other_file_is_replaced(content):
    Path("other.json").write_text(content)
    assert "no spec" in refusal("spec", colour_model(), "signs", "-o", "other.json", "--force")
    assert Path("other.json").read_text() == content


def test_a_rounded_softmax_gives_probabilities():
    model = colour_model(weights=np.eye(3), ending="Softmax", after=EIGHT_BITS, spec=None)
    assert json.loads(natadv("spec", model, "signs").stdout)["output"] == "probabilities"
