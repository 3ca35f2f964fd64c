"""ONNX Runtime sessions: the right device, no telemetry, no TF32, and errors in plain words."""

import ctypes
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from natadv_core.choices import Device
from natadv_core.errors import InputError, RunError
from natadv_core.model_files import model_files

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
# TF32 and a benchmarked choice of kernels would both let close verdicts change between runs.
_CUDA_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}
_FATAL_ONLY = 4
_HEAVY_BYTES = 5_000_000


@dataclass(frozen=True)
class Runtime:
    """Where models run. `threads` is per model; 0 leaves the choice to ONNX Runtime."""

    device: Device = "auto"
    threads: int = 0
    pooled: bool = False
    """Run classifiers as on CUDA, where signs share batches that stay on the device."""


@dataclass(frozen=True)
class Port:
    """An input or output of a graph. A free axis is None."""

    name: str
    type: str
    shape: tuple[int | None, ...]


@dataclass(frozen=True)
class Resident:
    """A contiguous tensor in a device's memory, which `owner` keeps allocated."""

    owner: object
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Session:
    """One loaded graph. Several threads may run it at once.

    `weights` supplies the external tensors of a graph that ships without them. `graph` is a
    model that was found inside the file at `path`.
    """

    def __init__(
        self,
        path: Path,
        runtime: Runtime,
        weights: Mapping[str, NDArray[Any]] = {},
        graph: bytes | None = None,
    ) -> None:
        self.path, self.runtime = path, runtime
        if not path.is_file():
            raise InputError(f"{path}: no such model file; check the path")
        auto = runtime.device == "auto" and _driver() is not None
        wanted = runtime.device == "cuda" or (auto and (bool(weights) or _is_heavy(path)))
        cuda = wanted and _prepare_cuda()
        self._session = _open(path, graph, runtime.threads, weights, cuda=cuda)
        # ONNX Runtime hands out a CPU session when CUDA fails to load, so ask the session itself.
        self.device: Device = "cuda" if _CUDA in self._session.get_providers() else "cpu"
        if runtime.device == "cuda" and self.device != "cuda":
            raise RunError(
                "CUDA is not usable: ONNX Runtime fell back to the CPU. Install the NVIDIA driver "
                "and natadv's cuda extra (`natadv doctor` checks them), or pass --device cpu"
            )
        self._session.disable_fallback()
        self.inputs = [_port(node) for node in self._session.get_inputs()]
        self.outputs = [_port(node) for node in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(
        self, feeds: Mapping[str, NDArray[Any]], outputs: Sequence[str] | None = None
    ) -> list[NDArray[Any]]:
        with self._running():
            return list(self._session.run(outputs, feeds))

    def run_bound(
        self,
        feeds: Mapping[str, NDArray[Any] | Resident],
        *,
        fetch: Sequence[str] = (),
        keep: Sequence[str] = (),
        into: Mapping[str, Resident] = {},
    ) -> list[Any]:
        """The outputs to `fetch`, as arrays, then the float32 ones to `keep` on the device."""
        with self._running():
            binding = self._session.io_binding()
            for name, feed in feeds.items():
                if isinstance(feed, Resident):
                    binding.bind_input(name, self.device, 0, feed.dtype, feed.shape, feed.address)
                else:
                    binding.bind_cpu_input(name, feed)
            for name in (*fetch, *keep):
                binding.bind_output(name, self.device if name in keep else "cpu")
            for name, room in into.items():
                binding.bind_output(name, self.device, 0, room.dtype, room.shape, room.address)
            self._session.run_with_iobinding(binding)
            binding.clear_binding_inputs()  # a kept output holds on to the binding
            values = binding.get_outputs()
            kept = values[len(fetch) : len(fetch) + len(keep)]
            return [value.numpy().copy() for value in values[: len(fetch)]] + [
                Resident(value, value.data_ptr(), tuple(value.shape()), np.dtype(np.float32))
                for value in kept
            ]

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # ONNX Runtime's exceptions share no base class
            raise RunError(f"{self.path} failed to run: {_reason(error)}") from error


def bundled(name: str) -> Path:
    """The path of an ONNX file that ships with natadv."""
    package = find_spec("natadv_models")
    if package is None or package.origin is None:
        raise RunError("the bundled models are missing; install natadv again")
    return Path(package.origin).parent / "weights" / f"{name}.onnx"


def _is_heavy(path: Path) -> bool:
    """A light model does too little work to repay starting CUDA and copying to it."""
    files = [path] if path.stat().st_size >= _HEAVY_BYTES else model_files(path)
    return sum(file.stat().st_size for file in files) >= _HEAVY_BYTES


def _open(
    path: Path,
    graph: bytes | None,
    threads: int,
    weights: Mapping[str, NDArray[Any]],
    *,
    cuda: bool,
) -> Any:
    ort = _onnxruntime()
    options = ort.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = threads
    options.use_deterministic_compute = cuda
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # pipes share cores
    if graph:  # it has no path of its own from which to find its weights
        folder = str(path.absolute().parent)
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", folder
        )
    values = [ort.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
    options.add_external_initializers(list(weights), values)
    providers = [(_CUDA, _CUDA_OPTIONS), _CPU] if cuda else [_CPU]
    try:
        return ort.InferenceSession(graph or path, options, providers=providers)
    except Exception as error:
        raise InputError(
            f"{path} is not a usable ONNX model ({_reason(error)}); export it to ONNX again, "
            "and keep any weights file beside it"
        ) from error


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


@cache
def _driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None


@cache
def has_gpu() -> bool:
    """Ask the driver: ONNX Runtime lists CUDA as available on machines that have none."""
    return (driver := _driver()) is not None and bool(driver.cuInit(0) == 0)


@cache
def _prepare_cuda() -> bool:
    ort = _onnxruntime()
    if not has_gpu() or _CUDA not in ort.get_available_providers():
        return False
    ort.preload_dlls()
    return True


def _port(node: Any) -> Port:
    shape = tuple(axis if isinstance(axis, int) and axis > 0 else None for axis in node.shape)
    return Port(node.name, node.type, shape)


def _reason(error: Exception) -> str:
    return " ".join(str(error).split(" : ", 3)[-1].split()).rstrip(".")
