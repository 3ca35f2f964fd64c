"""Graphs as exporters and quantisers write them, and files that are no graph."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper

from natadv_core import api
from natadv_core.errors import InputError
from natadv_core.imaging.codecs import decode_image
from tests.exports import PATTERNS, PLAIN, colour_pixels, fixed_detector, nearest_model, save, write
from tests.support import COLOURS

MEANS = helper.make_node("ReduceMean", ["floats", "axes"], ["means"], keepdims=0)
AXES = {"axes": np.array([2, 3])}
ULTRALYTICS = {"names": "{0: 'yield', 1: 'stop'}", "stride": "32", "task": "detect"}
WHITE = np.full((100, 200, 3), 255, np.uint8)
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


def read(model, **spec):
    return api.load(model, **spec).score(colour_pixels()).argmax(axis=1).tolist()


@pytest.mark.parametrize("axes", [(0, 3, 1, 2), (0, 1, 2, 3)])
def test_free_axes_without_telling_names_take_the_layout_that_is_given(axes):
    model = nearest_model(templates=PATTERNS.transpose(axes) / 255, shape=list("abde"))
    with pytest.raises(InputError, match="`layout=`"):  # it runs in both
        api.load(model, **PLAIN, size=8)
    scorer = api.load(model, **PLAIN, size=8, layout="nchw" if axes[1] == 3 else "nhwc")
    assert scorer.score(PATTERNS).argmax(axis=1).tolist() == [*range(12)]


def test_free_axes_take_the_only_layout_that_runs():
    nodes = [helper.make_node("Conv", ["image", "kernel"], ["floats"]), MEANS]
    constants = AXES | {"kernel": np.eye(3, dtype=np.float32)[..., None, None]}
    model = save("net.onnx", nodes, {"image": list("abde")}, {"means": None}, constants)
    assert read(model, **PLAIN, size=8) == [0, 1, 2]


def test_a_zipmap_gives_scores_and_names_in_the_graphs_order():
    nodes = [
        MEANS,
        helper.make_node("Softmax", ["means"], ["shares"]),
        helper.make_node("ArgMax", ["shares"], ["classLabel"], axis=1),
        helper.make_node(
            "ZipMap", ["shares"], ["loss"], domain="ai.onnx.ml", classlabels_strings=list(COLOURS)
        ),
    ]
    score = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    maps = helper.make_sequence_type_proto(helper.make_map_type_proto(TensorProto.STRING, score))
    outputs = {"classLabel": (TensorProto.INT64, ["n", 1]), "loss": maps}
    model = save("net.onnx", nodes, {"floats": ["n", 3, 8, 8]}, outputs, AXES)
    assert api.load(model, **PLAIN).classes.names == list(COLOURS)
    assert read(model, **PLAIN) == [0, 1, 2]


@pytest.mark.parametrize("spec", [PLAIN, PLAIN | {"range": 255}])
def test_an_int8_input_gets_its_own_quantisation(spec):
    nodes = [helper.make_node("DequantizeLinear", ["image", "step", "zero"], ["floats"]), MEANS]
    constants = AXES | {"step": np.float32(1 / 255), "zero": np.int8(-128)}
    inputs = {"image": (TensorProto.INT8, ["n", 3, 8, 8])}
    model = api.load(save("net.onnx", nodes, inputs, {"means": None}, constants), **spec)
    assert model.prepare.tensor(colour_pixels())[0, :, 0, 0].tolist() == [72, -88, -88]
    assert model.score(colour_pixels()).argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("zero", [np.uint8(0), np.int8(-128)])
def test_an_8_bit_output_has_the_confidence_of_its_softmax(zero):
    nodes = [
        MEANS,
        helper.make_node("Softmax", ["means"], ["shares"]),
        helper.make_node("QuantizeLinear", ["shares", "step", "zero"], ["scores"]),
    ]
    outputs = {"scores": (helper.np_dtype_to_tensor_dtype(zero.dtype), ["n", 3])}
    constants = AXES | {"step": np.float32(1 / 256), "zero": zero}
    model = api.load(save("n.onnx", nodes, {"floats": ["n", 3, 8, 8]}, outputs, constants), **PLAIN)
    odds = np.exp(np.array(COLOURS["red"]) / 255)
    np.testing.assert_allclose(np.exp(model.score(colour_pixels())[0]), odds / odds.sum(), 1e-5)


def _zipped(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "cure"),
    [
        (LFS, "git lfs pull"),
        (b"<!DOCTYPE html><html>", "download the raw file"),
        (b"\x89HDF\r\n\x1a\n" + bytes(40), "tf2onnx"),
        (_zipped("metadata.json", '{"keras_version": "3"}'), "tf2onnx"),
        (b"\x1c\0\0\0TFL3" + bytes(40), "--tflite"),
        (_zipped("net/data.pkl", "torch"), "torch.onnx.export"),
        (_zipped("best/data.pkl", "ultralytics.nn"), "yolo export"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_onnx_gets_its_cure_whatever_its_name(content, cure):
    Path("net.onnx").write_bytes(content)
    with pytest.raises(InputError, match=cure):
        api.load("net.onnx")


@pytest.mark.parametrize(
    ("content", "cure"),
    [(LFS, "git lfs pull"), (b"\0\0\0\x18ftypheic" + bytes(40), "HEIC"), (b"PAR1", "Parquet")],
)
def test_a_file_that_is_no_image_gets_its_cure(content, cure):
    with pytest.raises(InputError, match=cure):
        decode_image(content)


def found(model):
    return [(own["box"], own["label"]) for own in api.detect(api.load(model), WHITE)]


def _table(*row):
    table = np.zeros((1, 50, len(row)))
    table[0, 0] = row
    return {"output0": (table, 0 * table)}


def test_a_detector_with_its_own_suppression_has_boxes_in_pixels():
    model = fixed_detector("det.onnx", _table(16, 24, 32, 40, 0.9, 1), metadata=ULTRALYTICS)
    assert found(model) == [([50, 25, 100, 75], "stop")]


def test_ultralytics_rt_detr_has_centres_and_sizes_in_a_stretched_frame():
    table, head = _table(0.5, 0.5, 0.2, 0.4, 0.9, 1), {"head": "RTDETRDecoder"}
    model = fixed_detector("det.onnx", table, metadata=ULTRALYTICS | head)
    assert found(model) == [([80, 30, 120, 70], "stop")]


def test_a_turned_box_becomes_the_upright_one_around_it():
    rows, _ = _table(32, 32, 8, 16, 0, 0.9, np.pi / 2)["output0"]
    outputs = {"output0": (rows.transpose(0, 2, 1),) * 2}
    model = fixed_detector("det.onnx", outputs, metadata=ULTRALYTICS | {"task": "obb"})
    assert found(model) == [([75, 37.5, 125, 62.5], "stop")]


def test_detr_is_read_from_its_two_configs():
    logits, boxes = np.tile([0, 0, 9.0], (1, 5, 1)), np.tile([0.5, 0.5, 0.2, 0.4], (1, 5, 1))
    logits[0, 0] = 0, 9, 0
    inputs = {
        "image": ["batch_size", "num_channels", "height", "width"],
        "pixel_mask": (TensorProto.INT64, ["batch_size", "height", "width"]),
    }
    fixed_detector("hub/model.onnx", {"logits": (logits,) * 2, "pred_boxes": (boxes,) * 2}, inputs)
    write("hub/config.json", {"id2label": {0: "N/A", 1: "stop sign"}})
    write("hub/preprocessor_config.json", {"size": {"shortest_edge": 64, "longest_edge": 96}})
    assert found("hub") == [([80, 30, 120, 70], "stop sign")]
    network = api.load("hub").find
    assert network.fit(WHITE[:, :120]).canvas.shape == (64, 77, 3)
    assert network.fit(WHITE).canvas.shape == (48, 96, 3)
