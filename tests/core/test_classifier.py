import json
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto
from PIL import Image

from natadv_core.errors import InputError
from natadv_core.models.classifier import Classifier
from natadv_core.models.labels import Classes
from natadv_core.models.preprocess import InputFormat, Preprocessor
from natadv_core.models.spec import Spec, read_labels
from natadv_core.runtime.session import Runtime
from tests.support import COLOURS, EIGHT_BITS, SPEC, colour_model

IMAGES = [np.full((20, 30, 3), colour, np.uint8) for colour in [*COLOURS.values()] * 2][:5]


def classifier(flags=None, **model):
    return Classifier.load(colour_model(**model), Runtime(), flags or {})


@pytest.mark.parametrize(
    "model",
    [
        {},
        {"shape": ("n", 8, 8, 3)},
        {"shape": (1, 3, 8, 8)},
        {"shape": (4, 3, 8, 8)},
        {"shape": ("n", 3, "h", "w"), "spec": SPEC | {"size": 8}},
        {"dtype": TensorProto.FLOAT16},
        {"dtype": TensorProto.UINT8, "weights": np.eye(3) / 25.5, "spec": SPEC | {"range": 255}},
        {"ending": "Softmax"},
        {"ending": "LogSoftmax"},
        {"side_file": True},
        {"second_output": True, "spec": SPEC | {"output_name": "scores"}},
        {"weights": 10 * np.eye(3)[::-1], "spec": SPEC | {"channels": "bgr"}},
        {"weights": 5 * np.eye(3), "bias": [2] * 3, "spec": SPEC | {"mean": 0.2, "std": [0.5] * 3}},
    ],
)
def test_every_kind_of_graph_gives_the_same_probabilities(model):
    winner = 1 / (1 + 2 * np.exp(-1600 / 255))
    probabilities = np.exp(classifier(**model).score(IMAGES))
    assert probabilities.argmax(axis=1).tolist() == [0, 1, 2, 0, 1]
    assert probabilities.max(axis=1) == pytest.approx([winner] * 5, abs=1e-4)


ENDINGS = [
    {"ending": "Softmax", "after": EIGHT_BITS},
    {"ending": "Softmax", "after": [*EIGHT_BITS, ("Log",)], "side_file": True},
    {"ending": "Softmax", "after": [("Div", "step"), ("Round",), ("Mul", "step")]},
    {"ending": "Softmax", "after": EIGHT_BITS, "spec": SPEC | {"output": "logits"}},
    {"ending": "Softmax", "after": [("Softmax",)]},
    {"ending": "Hardmax"},
    {"ending": "Sigmoid"},
]


@pytest.mark.parametrize("ending", ENDINGS)
def test_scores_come_from_before_the_softmax_and_any_rounding(ending):
    sharp = {"weights": 30 * np.eye(3), "bias": (-15,) * 3}
    assert classifier(**sharp, **ending).score(IMAGES) == pytest.approx(
        classifier(**sharp).score(IMAGES), abs=1e-4
    )


def test_a_tie_after_rounding_is_read_as_the_model_reads_it():
    image = np.full((8, 8, 3), (100, 101, 0), np.uint8)
    rounded = classifier(weights=np.eye(3) / 5, ending="Softmax", after=EIGHT_BITS)
    assert (classifier().score([image]).argmax(), rounded.score([image]).argmax()) == (1, 0)


def test_an_ending_that_turns_the_order_round_is_not_skipped():
    turned = classifier(ending="Softmax", after=[("Log",), ("Neg",), ("Round",)])
    assert turned.score(IMAGES).argmin(axis=1).tolist() == [0, 1, 2, 0, 1]


def test_the_kind_of_output_does_not_depend_on_the_first_image():
    sigmoid = {
        "ending": "Sigmoid",
        "after": [("Mul", "ones")],
        "weights": 40 * np.eye(3),
        "bias": (-20,) * 3,
    }
    unsure = np.full((8, 8, 3), 128, np.uint8)  # its scores sum to 1.5, and a plain colour's to 1
    first, second = classifier(**sigmoid), classifier(**sigmoid)
    first.score([unsure])
    assert np.array_equal(first.score(IMAGES), second.score(IMAGES))
    assert np.exp(first.score(IMAGES).max()) > 0.99


def test_a_grey_model():
    grey = classifier({"channels": "gray"}, shape=("n", 1, 8, 8), weights=[[0, 1, 0]])
    (scores,) = grey.score(IMAGES[:1])
    assert scores[1] - scores[0] == pytest.approx(88 / 255)


@pytest.mark.parametrize(
    ("model", "fix"),
    [
        ({"spec": None}, "natadv spec net.onnx LABELLED_IMAGES -o net.json"),
        ({"spec": {"channels": "rgb"}}, "`range=` `resize=`"),
        ({"spec": SPEC | {"stdev": 1}}, "stdev"),
        ({"spec": SPEC | {"range": 256}}, "range"),
        ({"spec": SPEC | {"format": 2}}, "format"),
        ({"spec": SPEC | {"std": 0}}, "std"),
        ({"spec": SPEC | {"mean": [1, 2]}}, "one per channel"),
        ({"spec": SPEC | {"size": 9}}, "mend size"),
        ({"spec": SPEC | {"crop": 8}}, "size="),
        ({"spec": SPEC | {"labels": ["a", "b"]}}, "3 outputs but 2 labels"),
        ({"shape": ("n", 3, "h", "w")}, "size="),
        ({"shape": ("n", 3, 8, 3)}, "layout="),
        ({"dtype": TensorProto.UINT8}, "range 255"),
        ({"ending": "ArgMax"}, "ArgMax"),
        ({"second_output": True}, "output_name="),
        ({"bias": (0, np.nan, 0)}, "NaN"),
        ({"bias": (0, -99, 0), "spec": SPEC | {"output": "probabilities"}}, "negative"),
    ],
)
def test_a_model_that_cannot_be_trusted_is_refused(model, fix):
    with pytest.raises(InputError, match=fix):
        classifier(**model).score(IMAGES)


def test_flags_override_the_file_and_windows_may_have_saved_it():
    path = colour_model()
    Path("net.json").write_text(json.dumps(SPEC), encoding="utf-16")
    assert Classifier.load(path, Runtime(), {"channels": "bgr"}).score(IMAGES[:1]).argmax() == 2


def test_resize_and_crop_follow_the_short_side():
    pixels = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    spec = Spec("rgb", 1, "pil-bicubic", size=10, crop=8)
    shrunk = Preprocessor(spec, InputFormat("nchw", "float32", None, 3, (8, 8))).shrink(pixels)
    expected = Image.fromarray(pixels).resize((15, 10), Image.Resampling.BICUBIC)
    assert np.array_equal(shrunk, np.asarray(expected)[1:9, 4:12])


@pytest.mark.parametrize("label", ["2", "00002", "2.0", "No entry", "no_entry", " NO ENTRY "])
def test_a_label_is_an_index_or_a_name(label):
    assert Classes(3, ["Stop", "Yield", "No entry"]).index(label) == 2


def test_numeric_names_are_names_not_positions():
    classes = Classes(4, ["0", "1", "10", "30"])
    assert classes.index("00010") == 2
    with pytest.raises(InputError, match="no class '2'"):
        classes.index("2")


@pytest.mark.parametrize("label", ["3", "-1", "Stpo", "Limit"])
def test_unknown_and_ambiguous_labels_are_errors(label):
    with pytest.raises(InputError, match=label):
        Classes(3, ["Stop", "Limit", "Limit"]).index(label)


def test_label_lists():
    Path("a.txt").write_bytes("\ufeffStop \r\nNo entry\r\n\r\n".encode())
    Path("b.json").write_text('{"labels": ["Stop", "No entry"]}')
    for value in ("a.txt", "b.json", "Stop, No entry"):
        assert read_labels(value) == ["Stop", "No entry"]
