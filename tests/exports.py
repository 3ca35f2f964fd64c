"""Tiny models and data sets, written as other tools write theirs."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from tests.support import COLOURS

TREES = "alder birch cedar dogwood elm fir gum hazel ivy juniper kapok larch".split()  # noqa: SIM905
PATTERNS = np.random.default_rng(0).integers(0, 256, (12, 8, 8, 3), np.uint8)
PLAIN = {"channels": "rgb", "range": 1, "resize": "cv2-linear"}


def write(path, content):
    """Text as it is, and anything else as JSON."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content))
    return Path(path)


def picture(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def save(path, nodes, inputs, outputs, constants, metadata=None):
    """`inputs` and `outputs` map names to shapes of floats, or to a type and a shape."""

    def port(name, form):
        if isinstance(form, onnx.TypeProto):
            return helper.make_value_info(name, form)
        kind, shape = form if isinstance(form, tuple) else (TensorProto.FLOAT, form)
        return helper.make_tensor_value_info(name, kind, shape)

    graph = helper.make_graph(
        nodes,
        "net",
        [port(*pair) for pair in inputs.items()],
        [port(*pair) for pair in outputs.items()],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", 3)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    helper.set_model_props(model, metadata or {})
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return str(path)


def nearest_model(path="net.onnx", templates=None, shape=None, metadata=None):
    """Its class is the template that lies nearest to its input. They are in the input's layout."""
    templates = PATTERNS.transpose(0, 3, 1, 2) / 255 if templates is None else templates
    rows = np.float32(templates).reshape(len(templates), -1)
    nodes = [
        helper.make_node("Flatten", ["image"], ["flat"]),
        helper.make_node("Gemm", ["flat", "weights", "bias"], ["logits"]),
    ]
    constants = {"weights": 2 * rows.T, "bias": -(rows**2).sum(axis=1)}
    inputs, outputs = {"image": shape or ["n", *templates.shape[1:]]}, {"logits": ["n", len(rows)]}
    return save(path, nodes, inputs, outputs, constants, metadata)


def pattern_folders(names, root="signs"):
    for name, pattern in zip(names, PATTERNS, strict=True):
        picture(f"{root}/{name}/a.png", pattern)
    return root


def colour_pixels():
    return [np.full((8, 8, 3), colour, np.uint8) for colour in COLOURS.values()]


def fixed_detector(path, outputs, inputs=None, metadata=None):
    """Each output has one value for images with white in them, and another for the rest."""
    nodes = [
        helper.make_node("ReduceMax", ["image"], ["most"], keepdims=0),
        helper.make_node("Greater", ["most", "nearly_white"], ["lit"]),
    ]
    constants = {"nearly_white": np.float32(0.999)}
    for name, (lit, dark) in outputs.items():
        constants |= {f"{name}_lit": np.float32(lit), f"{name}_dark": np.float32(dark)}
        nodes.append(helper.make_node("Where", ["lit", f"{name}_lit", f"{name}_dark"], [name]))
    shapes = {name: list(np.shape(lit)) for name, (lit, _) in outputs.items()}
    return save(path, nodes, inputs or {"image": [1, 3, 64, 64]}, shapes, constants, metadata)
