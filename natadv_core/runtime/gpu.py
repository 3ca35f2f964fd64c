"""What NVIDIA's driver says of the GPUs, and which of them this process uses."""

import ctypes
import sys
from functools import cache

_GPU_BYTES_PER_WORKER = 2 << 30  # a CUDA context, cuDNN's workspace and a mid-sized model

worker_number = 0
"""Set in each worker process, so that workers spread over the GPUs."""


@cache
def driver() -> ctypes.CDLL | None:
    """The library alone. Loading it is quick, and does not start CUDA."""
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None


def _ask(function: str, *arguments: int) -> int:
    """The number that a function of the driver gives, or 0 if it fails."""
    library, answer = driver(), ctypes.c_size_t()
    if library is None or library.cuInit(0) != 0:
        return 0
    getattr(library, function)(ctypes.byref(answer), *arguments)
    return answer.value


def gpu_count() -> int:
    """The visible ones. ONNX Runtime lists CUDA as available on machines that have none."""
    return _ask("cuDeviceGetCount")


def newest_cuda() -> int:
    """The newest major version of CUDA that the driver serves."""
    return _ask("cuDriverGetVersion") // 1000


def own_gpu() -> int:
    return worker_number % max(1, gpu_count())


def most_workers() -> int:
    """How many processes the GPUs have memory for."""
    sizes = [_ask("cuDeviceTotalMem_v2", gpu) for gpu in range(gpu_count())]
    return max(1, len(sizes) * (min(sizes, default=0) // _GPU_BYTES_PER_WORKER))
