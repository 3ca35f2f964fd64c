"""Finding a model's preprocessing and class order."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from natadv_core.models.author_recipes import IMAGENET
from natadv_core.models.detection.spec_search import find_detector_spec
from natadv_core.models.graph import Graph
from natadv_core.models.labels import text_order
from natadv_core.models.recipe_scores import BestRecipe, RecipeScore
from natadv_core.models.spec import make_spec
from natadv_core.models.spec_search import _plausible, _rivals, find_spec
from natadv_core.runtime.session import HOST, Session
from tests.exports import PATTERNS, PLAIN, TREES, nearest_model
from tests.frames import BOX, frame, red_detector

NUMBERS = [str(number) for number in range(12)]
GTSRB = {"mean": (0.3337, 0.3064, 0.3171), "std": (0.2672, 0.2564, 0.2629)}


def search(model, images=PATTERNS, truths=NUMBERS, stated=None, **known):
    graph = Graph(Session(Path(model), HOST), None, None)
    return find_spec(graph, images, truths, known, stated and make_spec(stated, "stated"))


def score(correct, total=40, **spec):
    return RecipeScore(make_spec(PLAIN | spec, "test"), np.arange(total) < correct, 0)


def test_the_usual_recipe_stands_until_another_is_significantly_better():
    usual, odd = score(34, **IMAGENET), score(36, resize="pil-bicubic", **GTSRB)
    best, *others = _plausible([odd, usual], None)
    assert best is usual
    assert (
        "34 of 40 images, too few to rule out 36" in BestRecipe(best, _rivals(best, others)).doubt()
    )
    assert _plausible([better := score(39, **GTSRB), usual], None) == [better]


def test_a_rarer_recipe_that_reads_fewer_is_no_doubt():
    assert _rivals(score(34), [score(33, **GTSRB), bgr := score(33, channels="bgr")]) == [bgr]


def test_lanczos_does_not_win_over_bicubic_by_chance():
    for way in ("pil-bicubic", "cv2-cubic"):
        scores = [score(20), score(36, resize="pil-lanczos"), score(30, resize=way)]
        assert _plausible(scores, None)[0].spec.resize == way
    assert _plausible([score(30), lanczos := score(40, resize="pil-lanczos")], None) == [lanczos]


def test_numbered_folders_in_text_order():
    found = search(nearest_model(), truths=[str(number) for number in text_order(12)]).best
    assert (found.correct, found.spec.labels[:5]) == (12, ("0", "1", "10", "11", "2"))
    assert search(nearest_model()).best.spec.labels is None


@pytest.mark.parametrize("known", [{}, {"labels": TREES[::-1]}])
def test_named_folders_in_alphabetical_order(known):
    found = search(nearest_model(), PATTERNS[::-1], TREES[::-1], **known).best
    assert (found.correct, found.spec.labels) == (12, tuple(TREES))


@pytest.mark.parametrize("kind", ["histogram", "clahe"])
def test_equalising_is_found_and_is_opencvs(kind):
    """Further classes take the images that stay dark, get too bright, or are equalised wrongly."""
    images = np.random.default_rng(0).integers(0, 20, (12, 32, 32, 3), np.uint8)
    ways = [cv2.equalizeHist, cv2.createCLAHE(2.0, (8, 8)).apply][:: -1 if kind == "clahe" else 1]
    grey = [way(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)) / 255 for way in ways for image in images]
    others = [np.full((32, 32), level) for level in (0.04, 0.75)]
    found = search(nearest_model(templates=np.array(grey + others)[..., None]), images).best
    assert (found.correct, found.spec.channels, found.spec.equalize) == (12, "gray", kind)


def test_sizes_and_channels_that_do_not_run_are_skipped():
    found = search(nearest_model(shape=["n", "num_channels", "height", "width"])).best
    assert (found.correct, found.spec.size, found.spec.channels) == (12, 8, "rgb")


def test_a_stated_recipe_that_cannot_be_beaten_is_the_only_one_tried(monkeypatch):
    monkeypatch.setattr("natadv_core.models.spec_search.classifier_recipes", None)
    found = search(nearest_model(), stated=PLAIN | {"resize": "pil-box"})
    assert (found.best.spec.resize, found.doubt()) == ("pil-box", None)


@pytest.mark.parametrize("wrong", [{"channels": "gray"}, {"size": 16}, {"std": 1000}])
def test_a_stated_recipe_that_is_wrong_gives_way(wrong):
    found = search(nearest_model(), stated=PLAIN | wrong).best
    assert (found.correct, found.spec.channels, found.spec.std) == (12, "rgb", None)


@pytest.mark.parametrize(("channels", "resize"), [("rgb", "pil-box"), ("bgr", "cv2-linear")])
def test_a_detectors_stated_recipe_stands_only_if_it_finds_the_signs(channels, resize):
    stated = {"channels": channels, "range": 1, "resize": "pil-box", "fit": "letterbox"}
    session, frames = Session(Path(red_detector()), HOST), [(frame("a.png"), [BOX])] * 4
    found = find_detector_spec(session, frames, {}, make_spec(stated, "stated"))
    assert (found.tally, found.best.spec.resize) == ("4 of 4 signs", resize)


def test_a_detector_is_taken_for_bgr_only_on_evidence():
    session, pixels = Session(Path(red_detector()), HOST), frame("a.png")
    bluer = pixels.copy()
    bluer[..., 2] = pixels[..., 0]
    bluer[..., 0] = pixels[..., 0] * 0.9  # so that BGR is surer, though both find the sign
    known = {"range": 1, "mean": 0, "fit": "letterbox"}
    for count, channels in ((2, "rgb"), (5, "bgr")):
        found = find_detector_spec(session, [(bluer, [BOX])] * count, known, None)
        assert found.best.spec.channels == channels
