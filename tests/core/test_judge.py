"""The judge of a misreading, on drawn signs whose meaning is changed or kept."""

import numpy as np
import pytest

from natadv_core import api
from natadv_core.data.sign_image import SignImage
from natadv_core.legibility.judge import Judge
from natadv_core.legibility.look_alikes import Likeness, likeness
from natadv_core.legibility.measure import Legibility
from natadv_core.metrics.comparison import readable
from tests.drawn_signs import arrow, disc, limit

SIDES = pytest.mark.parametrize("side", [32, 100, 2000])


def accepted(clean, changed, truth, read):
    sign = SignImage(clean, disc(len(clean)))
    prediction = {"label": read, "correct": False}
    return readable(sign, changed, {"label": truth, "prediction": prediction})


def faded(image, share=0.4):
    return np.where(disc(len(image))[..., None], image + share * (230.0 - image), image).astype("B")


@SIDES
@pytest.mark.parametrize("name", ["Speed limit {}km/h", "{}", "pl{}"])
@pytest.mark.parametrize("pair", [(30, 80), (80, 30), (50, 60), (60, 50), (60, 80), (20, 120)])
def test_a_changed_digit_is_never_accepted_but_fading_is(pair, name, side):
    clean, other = (limit(number, side) for number in pair)
    names = [name.format(number) for number in pair]
    assert accepted(clean, other, *names) is False
    assert accepted(clean, faded(other), *names) is False
    assert accepted(clean, faded(clean), *names) is True


@SIDES
@pytest.mark.parametrize("names", [("Ahead only", "Turn left ahead"), ("35", "34")])
@pytest.mark.parametrize("degrees", [45, 90, 180])
def test_a_turned_arrow_is_never_accepted(degrees, names, side):
    assert accepted(arrow(0, side), arrow(degrees, side), *names) is False
    assert accepted(arrow(0, side), faded(arrow(0, side)), *names) is True


def test_a_hidden_stroke_leaves_no_doubt_against_another_kind_of_sign():
    (covered := limit(80))[44:58, 34:42] = (120, 130, 40)
    assert Legibility().of(SignImage(limit(80), disc(100)))(covered) > 0.8
    assert accepted(limit(80), covered, "Speed limit 80", "Speed limit 30") is False
    assert accepted(limit(80), covered, "Speed limit 80", "Stop") is True
    assert accepted(limit(80), covered, "Speed limit 80", None) is True


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_sign_with_only_its_middle_left_is_not_plain_to_see(level):
    (covered := limit(30))[disc(100) & ~disc(100, (115, 115, 397, 397))] = level
    assert Legibility().of(SignImage(limit(30), disc(100)))(covered) > 0.98
    assert accepted(limit(30), covered, "Speed limit 30", None) is False


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (40, 40)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_or_tiny_sign_gives_numbers(shape, level):
    blank = np.full((*shape, 3), level, np.uint8)
    doubts = Judge(SignImage.whole(blank))([blank, 255 - blank])
    assert doubts.shape == (2, len(Likeness))
    assert np.isfinite(doubts).all()


def test_only_a_misreading_is_judged():
    sign = SignImage(limit(30), disc(100))
    assert readable(sign, limit(80), {}) is None
    assert readable(sign, limit(80), {"prediction": {"index": 1, "correct": True}}) is None
    unlabelled = {"attack": {"clean": {"index": 1, "label": "30"}}}
    assert readable(sign, limit(80), unlabelled | {"prediction": {"index": 1}}) is None
    misread = {"prediction": {"index": 5, "label": "80"}}
    assert readable(sign, limit(80), unlabelled | misread) is False


@pytest.mark.parametrize(
    ("truth", "read", "expected"),
    [
        ("speedLimit25", "schoolSpeedLimit25", Likeness.ONE_STROKE),
        ("End of no passing", "End of speed limit 80km/h", Likeness.ONE_STROKE),
        ("Speed limit 30", "class 7", Likeness.ONE_STROKE),
        ("Speed limit 30", "No passing", Likeness.SAME_FRAME),
        ("Road work", "Bumpy road", Likeness.SMALL_PICTURES),
        ("turnRight", "signalAhead", Likeness.SAME_FRAME),
        ("stop", "No stopping", Likeness.SAME_FRAME),
        ("14_stop", "stopAhead", Likeness.UNLIKE),
        ("Give_Way", "Speed_Limit_30", Likeness.UNLIKE),
        ("禁止", "7", Likeness.UNKNOWN),
    ],
)
def test_names_tell_how_alike_two_signs_are(truth, read, expected):
    assert likeness(truth, read) == likeness(read, truth) == expected


def stroke_reader(images):
    """It reads 30 once the left side of the 8 is all but gone, and nothing else moves it."""
    stroke = (limit(80).astype(int) - limit(30)).max(axis=2) < -150
    stroke[:50] = stroke[:, 42:] = False
    lightness = np.array([image[stroke].mean() / image.max() for image in images])
    return np.c_[20 * (lightness - 0.8), np.zeros(len(images))]


def test_a_search_does_not_win_by_changing_the_sign():
    given = {"label": 1, "labels": ["limit 30", "limit 80"], "output": "logits", "strength": 1}
    search = {"model": stroke_reader, "image": limit(80), "mask": disc(100), "kind": "reflect"}
    unjudged = api.attack(**search, **given, judge=False)
    assert unjudged.fooled
    assert accepted(limit(80), unjudged.image, "limit 80", "limit 30") is False
    judged = api.attack(**search, **given)
    assert judged.record["attack"]["status"] in ("held", "doubtful")
    assert judged.record["attack"]["queries"] > unjudged.record["attack"]["queries"]
