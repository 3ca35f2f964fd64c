"""What a graph's operators mean for where, and how, it can run."""

from dataclasses import dataclass
from pathlib import Path

from google.protobuf.message import DecodeError

from natadv_core.io.files import read_bytes
from natadv_core.runtime.onnx_schema import onnx

_INTEGER = ("ConvInteger", "MatMulInteger", "DynamicQuantize", "QLinear", "QGemm")


@dataclass(frozen=True)
class Operators:
    """The facts about one graph."""

    integer: str | None = None
    """An integer operator, which CUDA would hand back to the CPU."""
    mixes_batch: bool = False
    """Dynamic quantisation takes its scale from the whole batch, so images sway each other."""
    float16: bool = False
    """Whether all its convolutions have float16 weights."""

    @classmethod
    def read(cls, path: Path) -> "Operators":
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
        )
