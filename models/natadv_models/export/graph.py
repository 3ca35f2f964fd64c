"""Torch to ONNX: one file, checked against torch, with nothing of this machine in it."""

import logging
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from natadv_core.errors import RunError
from natadv_core.runtime.session import Runtime, Session

OPSET = 18


def to_onnx(
    network: nn.Module,
    example: Callable[[int], dict[str, Tensor]],
    *,
    free_axes: Mapping[str, Sequence[int]],
    outputs: Sequence[str],
    metadata: Mapping[str, str] = {},
    optimize: bool = True,
) -> bytes:
    """`example(n)` gives named inputs whose free axes grow with n."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    inputs = example(2)
    shapes = torch.export.ShapesCollection()
    for name in inputs.keys() & free_axes.keys():
        shapes[inputs[name]] = dict.fromkeys(free_axes[name], torch.export.Dim.DYNAMIC)
    program = torch.onnx.export(
        network.eval(),
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=outputs,
        dynamic_shapes=shapes.dynamic_shapes(network, tuple(inputs.values())),
        opset_version=OPSET,
        optimize=optimize,
        verbose=False,
    )
    if program is None:
        raise RunError("torch exported nothing; natadv needs torch 2.9 or later")
    model = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with absolute paths
    graph.ClearField("value_info")
    onnx.helper.set_model_props(model, dict(metadata))
    data: bytes = model.SerializeToString()
    _require_parity(network, data, example(5))  # another size exposes an axis frozen by mistake
    return data


def halved(data: bytes) -> bytes:
    """The same model with its larger weights stored as float16. It still computes in float32."""
    model, casts = onnx.load_from_string(data), []
    for tensor in model.graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size >= 1024 and abs(values).max() < 6e4:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            casts.append(
                onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            )
    for cast in casts:
        model.graph.node.insert(0, cast)
    return bytes(model.SerializeToString())


def _require_parity(network: nn.Module, data: bytes, inputs: dict[str, Tensor]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "export.onnx")).write_bytes(data)
        actual = Session(path, Runtime("cpu")).run({k: v.numpy() for k, v in inputs.items()})
    with torch.no_grad():
        expected = network(*inputs.values())
    expected = expected if isinstance(expected, tuple) else (expected,)
    for ours, theirs in zip(actual, expected, strict=True):
        if not np.allclose(ours, theirs.numpy(), rtol=1e-3, atol=2e-3):
            raise RunError("the ONNX model disagrees with torch; try another version of torch")
