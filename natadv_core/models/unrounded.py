"""Reading a graph's scores from before its last softmax and any rounding.

A softmax that saturates, or is rounded to 8 bits, gives the same output for most images. A search
then has nothing to follow, and the model looks more robust than it is.
"""

import math
from dataclasses import dataclass
from pathlib import Path

from google.protobuf.message import DecodeError

from natadv_core.io.files import read_bytes
from natadv_core.runtime.onnx_schema import onnx

OUTPUT = "natadv_unrounded"

# These operators keep the order of the classes. The first group takes logits.
_NORMALISING = {"Softmax", "LogSoftmax", "Sigmoid", "Exp", "Hardmax", "ArgMax"}
_NORMALISING |= {"QLinearSoftmax", "QLinearSigmoid"}
_ROUNDING = {"QuantizeLinear", "Round", "Floor", "Ceil", "Clip", "Cast"}
_NEUTRAL = {"Identity", "DequantizeLinear", "Log", "OneHot", "Dropout", "Transpose"}
_NEUTRAL |= {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "ZipMap"}
# Their 8-bit result has its scale and zero point in these inputs.
_QUANTISED = {"QLinearMatMul": slice(6, 8), "QLinearConv": slice(6, 8), "QGemm": slice(7, 9)}
_QUANTISED |= {"QLinearAdd": slice(6, 8), "QLinearGlobalAveragePool": slice(3, 5)}


@dataclass(frozen=True)
class Unrounded:
    """A serialised model that has one more output, `OUTPUT`."""

    model: bytes
    is_logits: bool


def with_unrounded_output(path: Path, output: str) -> Unrounded | None:
    """None if nothing that loses precision comes just before `output`."""
    try:
        model = onnx.ModelProto.FromString(read_bytes(path))
    except DecodeError:  # ONNX Runtime's own format
        return None
    if (node := _first_lossy_node(model.graph, output)) is None:
        return None
    graph, float32 = model.graph, onnx.TensorProto.FLOAT
    if node.op_type in _QUANTISED:
        inputs = [node.output[0], *node.input[_QUANTISED[node.op_type]]]
        graph.node.add(op_type="DequantizeLinear", input=inputs, output=[OUTPUT])
    elif node.op_type.startswith("QLinear"):
        graph.node.add(op_type="DequantizeLinear", input=node.input[:3], output=[OUTPUT])
    else:
        cast = graph.node.add(op_type="Cast", input=node.input[:1], output=[OUTPUT])
        cast.attribute.add(name="to", i=float32, type=onnx.AttributeProto.INT)
    graph.output.add(name=OUTPUT).type.tensor_type.elem_type = float32
    return Unrounded(model.SerializeToString(), node.op_type in _NORMALISING)


def _first_lossy_node(graph: onnx.GraphProto, output: str) -> onnx.NodeProto | None:
    """Walk back from the output for as long as the classes keep their order."""
    makers = {name: node for node in graph.node for name in node.output}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {n: m.attribute[0].t for n, m in makers.items() if m.op_type == "Constant"}
    shared = {name for name, tensor in constants.items() if math.prod(tensor.dims) == 1}
    shared |= {name for name, node in makers.items() if node.op_type == "ReduceSum"}
    found, normalised = None, False
    while node := makers.get(output):
        if node.op_type in _QUANTISED and len(node.input) >= _QUANTISED[node.op_type].stop:
            return found or node
        if node.op_type in ("Add", "Sub", "Mul", "Div"):
            sources = [name for name in node.input if name not in shared]
        else:
            known = node.op_type in _NORMALISING | _ROUNDING | _NEUTRAL
            sources = list(node.input[:1]) if known else []
        if len(sources) != 1:
            break
        if node.op_type in _NORMALISING:
            found, normalised = node, True
        elif node.op_type in _ROUNDING and not normalised:
            found = node
        output = sources[0]
    return found
