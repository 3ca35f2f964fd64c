"""ONNX Runtime sessions: the right device, no telemetry, no TF32, and errors in plain words."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from natadv_core.choices import Device
from natadv_core.errors import InputError, RunError, is_out_of_memory, naming
from natadv_core.runtime import gpu
from natadv_core.runtime.foreign_models import refuse_foreign
from natadv_core.runtime.weights import bundled, model_files

if TYPE_CHECKING:
    from natadv_core.runtime.operators import Operators

HEAVY_BYTES = 5_000_000
"""A lighter model does too little work to repay starting CUDA and copying to it."""
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_FATAL_ONLY = 4


@dataclass(frozen=True)
class Runtime:
    """Where models run. `threads` is per model; 0 leaves the choice to ONNX Runtime."""

    device: Device = "auto"
    threads: int = 0

    def __post_init__(self) -> None:
        if self.device == "cuda" and (problem := cuda_problem()):
            raise RunError(
                f"CUDA is not usable, and nothing fell back to the CPU: {problem}. To run "
                "on the CPU, pass `device=cpu`"
            )


HOST = Runtime("cpu", threads=1)
"""For the small networks that find and paint a sign, whose pixels stay on the host."""


@dataclass(frozen=True)
class Port:
    """An input or output of a graph. A free axis is None."""

    name: str
    type: str
    shape: tuple[int | None, ...]
    axes: tuple[str, ...] = ()
    """What the exporter called each axis."""


class Session:
    """One loaded graph. Several threads may run it at once.

    `weights` supplies the external tensors of a graph that ships without them. `graph` is a
    model that was found inside the file at `path`, or made from it.
    """

    def __init__(
        self,
        path: Path,
        runtime: Runtime,
        weights: Mapping[str, NDArray[Any]] = {},
        graph: bytes | None = None,
    ) -> None:
        self.path, self.runtime = path, runtime
        if path.is_dir():
            with naming(path):
                refuse_foreign(path)
        if not path.is_file():
            raise InputError(f"{path}: no such model file; check the path")
        self.device: Device = "cuda" if self._wants_cuda(bool(weights)) else "cpu"
        cuda = _cuda_options(self.operators.float16) if self.device == "cuda" else None
        self._session = _open(path, graph, runtime.threads, weights, cuda)
        self.reopen = partial(Session, path, runtime, weights, graph) if cuda else None
        """On CUDA, it makes a second session of the same graph."""
        self.inputs = [_port(node) for node in self._session.get_inputs()]
        self.outputs = [_port(node) for node in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    @cached_property
    def operators(self) -> Operators:
        from natadv_core.runtime.operators import Operators  # most runs never need protobuf

        return Operators.read(self.path)

    def _wants_cuda(self, heavy: bool) -> bool:
        if self.runtime.device == "cpu" or gpu.driver() is None:
            return False
        if self.runtime.device == "auto":
            heavy = heavy or sum(f.stat().st_size for f in model_files(self.path)) >= HEAVY_BYTES
            return heavy and not self.operators.integer and not cuda_problem()
        if operator := self.operators.integer:
            raise RunError(
                f"{self.path} has {operator}, which only the CPU runs; pass `device=cpu`, or give "
                "the model as it was before quantising"
            )
        return True

    def header(self, key: str, version: int, kind: str) -> Any:
        """The JSON that marks the file as one of natadv's own, of this kind and format."""
        if key not in self.metadata:
            raise InputError(f"{self.path} is no {kind}; `natadv train` and `export` make one")
        if (header := json.loads(self.metadata[key]))["format"] != version:
            raise InputError(f"{self.path} is in {kind} format {header['format']}; upgrade natadv")
        return header

    def run(
        self, feeds: Mapping[str, NDArray[Any]], outputs: Sequence[str] | None = None
    ) -> list[NDArray[Any]]:
        try:
            return list(self._session.run(outputs, feeds))
        except Exception as error:  # ONNX Runtime's exceptions share no base class
            raise RunError(f"{self.path} failed to run: {_reason(error)}") from error


@cache
def cuda_problem() -> str | None:
    """Why CUDA cannot be used, and the cure. None if a real convolution has run on it."""
    if not gpu.gpu_count():
        return "no NVIDIA GPU is visible; check the driver, and CUDA_VISIBLE_DEVICES"
    if _CUDA not in (ort := _onnxruntime()).get_available_providers():
        return "this ONNX Runtime is for the CPU; uninstall it, then install natadv's cuda extra"
    if (served := gpu.newest_cuda()) < (
        needed := int(getattr(ort, "cuda_version", "0").split(".")[0] or 0)
    ):
        return (
            f"this ONNX Runtime needs CUDA {needed}, and the driver serves CUDA {served}; update "
            "the driver (580 for CUDA 13), or for CUDA 12 install "
            "'onnxruntime-gpu[cuda,cudnn]<1.27' in an environment without torch"
        )
    ort.preload_dlls()
    try:  # cuDNN loads only at the first convolution
        session = _open(bundled("gtsrb"), None, 1, {}, _cuda_options(float16=False))
        (port,) = session.get_inputs()
        session.run(None, {port.name: np.zeros((1, *port.shape[1:]), np.float32)})
    except Exception as error:
        if is_out_of_memory(error):  # falling back would mix devices within one run
            raise MemoryError from error
        return f"its libraries do not load ({_reason(error)[:200]}); install natadv's cuda extra"
    return None


def _cuda_options(float16: bool) -> dict[str, str]:
    """TF32 and a benchmarked choice of kernels would both let close verdicts change.

    But turning TF32 off also takes the tensor cores from float16 convolutions, which never use it.
    """
    fixed = {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": str(int(float16))}
    return fixed | {"device_id": str(gpu.own_gpu())}


def _open(
    path: Path,
    graph: bytes | None,
    threads: int,
    weights: Mapping[str, NDArray[Any]],
    cuda: dict[str, str] | None,
) -> Any:
    ort = _onnxruntime()
    options = ort.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = threads
    options.use_deterministic_compute = cuda is not None
    configure = options.add_session_config_entry
    configure("session.intra_op.allow_spinning", "0")  # pipes share cores
    if graph:  # it has no path of its own from which to find its weights
        configure(
            "session.model_external_initializers_file_folder_path", str(path.absolute().parent)
        )
    values = [ort.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
    options.add_external_initializers(list(weights), values)
    providers = [(_CUDA, cuda), _CPU] if cuda else [_CPU]
    try:
        session = ort.InferenceSession(
            graph or path, options, providers=providers, enable_fallback=0
        )
    except Exception as error:
        with naming(path):
            refuse_foreign(path)
        raise InputError(
            f"{path} is not a usable ONNX model ({_reason(error)}); {_cure(str(error))}"
        ) from error
    if cuda and _CUDA not in session.get_providers():  # it hands out a CPU session unasked
        raise RunError("ONNX Runtime fell back to the CPU")
    session.disable_fallback()
    return session


def _cure(reason: str) -> str:
    if re.search("IR version|official support for domain", reason):
        return "upgrade ONNX Runtime, or export it with an older opset"
    if re.search("external", reason, re.IGNORECASE):
        return "put the whole weights file that was exported with it beside it"
    return "export it to ONNX again, and keep any weights file beside it"


@cache
def _onnxruntime() -> ModuleType:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; the call below can come too late
    try:
        import onnxruntime
    except ImportError as error:
        raise RunError(
            f"ONNX Runtime cannot be imported ({error}); uninstall both onnxruntime and "
            "onnxruntime-gpu, then install one"
        ) from error
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    module: ModuleType = onnxruntime
    return module


def _port(node: Any) -> Port:
    shape = tuple(axis if isinstance(axis, int) and axis > 0 else None for axis in node.shape)
    return Port(node.name, node.type, shape, tuple(map(str, node.shape)))


def _reason(error: Exception) -> str:
    return " ".join(str(error).split(" : ", 3)[-1].split()).rstrip(".")
