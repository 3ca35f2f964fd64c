"""What is installed, where models really run, and what to mend."""

import platform
from importlib.metadata import PackageNotFoundError, version

from natadv_core.data.sample import Record
from natadv_core.errors import NatadvError
from natadv_core.metrics.feature_extractor import PUBLISHED
from natadv_core.metrics.lpips import TRUNK
from natadv_core.runtime.cache import cache_folder
from natadv_core.runtime.gpu import gpu_count
from natadv_core.runtime.session import HOST, Session, cuda_problem
from natadv_core.runtime.weights import bundled

_RUNTIMES = ("onnxruntime", "onnxruntime-gpu")
_OPENCVS = tuple(f"opencv{a}-python{b}" for a in ("", "-contrib") for b in ("", "-headless"))
_OTHERS = ("natadv", "numpy", "pillow", "torch", "timm", "captum", "distributed")


def diagnose() -> Record:
    """It downloads nothing."""
    versions = {
        name: found for name in (*_OTHERS, *_OPENCVS, *_RUNTIMES) if (found := _version(name))
    }
    problems, device = list[str](), None
    if versions.keys() >= set(_RUNTIMES):
        problems.append(
            "onnxruntime and onnxruntime-gpu overwrite each other; run "
            "`pip uninstall -y onnxruntime onnxruntime-gpu`, then `pip install onnxruntime-gpu`"
        )
    try:
        device = Session(bundled("gtsrb"), HOST).device
    except NatadvError as error:
        problems.append(str(error))
    if device and gpu_count():
        problem = cuda_problem()
        device = "cpu" if problem else "cuda"
        problems += [f"there is a GPU, but CUDA is not usable: {problem}"] if problem else []
    weights = {name: entry.weights for name, entry in PUBLISHED.items()} | {"lpips": TRUNK}
    return {
        "platform": f"Python {platform.python_version()} on {platform.platform()}",
        "versions": versions,
        "provider": device and f"{device.upper()}ExecutionProvider",
        "gpus": gpu_count(),
        "cache": str(cache_folder()),
        "weights": {name: file.cached() for name, file in weights.items()},
        "problems": problems,
    }


def _version(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None
