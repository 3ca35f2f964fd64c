"""What a graph's operators mean for where, and how, it can run."""

import struct
from dataclasses import dataclass
from pathlib import Path

from google.protobuf.message import DecodeError

from natadv_core.io.files import read_bytes
from natadv_core.runtime.onnx_schema import onnx

_INTEGER = ("ConvInteger", "MatMulInteger", "DynamicQuantize", "QLinear", "QGemm")
_RESHAPING = ("Identity", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze")


@dataclass(frozen=True)
class Operators:
    """The facts about one graph."""

    integer: str | None = None
    """An integer operator, which CUDA would hand back to the CPU."""
    mixes_batch: bool = False
    """Dynamic quantisation takes its scale from the whole batch, so images sway each other."""
    float16: bool = False
    """Whether all its convolutions have float16 weights."""
    input_quantisation: tuple[float, int] | None = None
    """The scale and the zero point of an 8-bit input."""
    map_keys: tuple[str | int, ...] = ()
    """The classes in output order, if a ZipMap puts the scores into a map."""

    @classmethod
    def read(cls, path: Path) -> Operators:
        try:
            graph = onnx.ModelProto.FromString(read_bytes(path)).graph
        except DecodeError:  # ONNX Runtime's own format, which keeps the names as text
            return cls(mixes_batch=b"DynamicQuantize" in read_bytes(path))
        names = sorted({node.op_type for node in graph.node})
        halves = {t.name for t in graph.initializer if t.data_type == onnx.TensorProto.FLOAT16}
        kernels = {node.input[1] for node in graph.node if node.op_type == "Conv"}
        return cls(
            next((name for name in names if name.startswith(_INTEGER)), None),
            any(name.startswith("DynamicQuantize") for name in names),
            bool(kernels) and kernels <= halves,
            _input_quantisation(graph),
            _map_keys(graph),
        )


def _map_keys(graph: onnx.GraphProto) -> tuple[str | int, ...]:
    lists = (own for node in graph.node if node.op_type == "ZipMap" for own in node.attribute)
    keys = next((own for own in lists if own.strings or own.ints), onnx.AttributeProto())
    return (*(name.decode(errors="replace") for name in keys.strings), *keys.ints)


def _input_quantisation(graph: onnx.GraphProto) -> tuple[float, int] | None:
    """From the first operator that reads the input's values."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {n.output[0]: n.attribute[0].t for n in graph.node if n.op_type == "Constant"}
    carriers = {port.name for port in graph.input} - constants.keys()
    for node in (node for node in graph.node if carriers.intersection(node.input[:1])):
        if node.op_type in _RESHAPING:
            carriers.update(node.output)
        elif node.op_type.startswith(("DequantizeLinear", "QLinear")):
            scale, zero = (constants.get(name) for name in [*node.input, ""][1:3])
            if scale is None or (step := _scalar(scale)) is None:
                return None
            return step, 0 if zero is None else int(_scalar(zero) or 0)
    return None


def _scalar(tensor: onnx.TensorProto) -> float | None:
    kinds = onnx.TensorProto
    codes: dict[int, str] = {kinds.FLOAT: "<f", kinds.INT8: "b", kinds.UINT8: "B"}
    if (code := codes.get(tensor.data_type)) is None:
        return None
    values = [*tensor.float_data, *tensor.int32_data]
    values += [value for (value,) in struct.iter_unpack(code, tensor.raw_data)]
    return values[0] if len(values) == 1 else None
