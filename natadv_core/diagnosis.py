"""What is installed, where models really run, and what to mend."""

import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from natadv_core.errors import NatadvError
from natadv_core.features.cache import cache_folder
from natadv_core.features.extractor import PUBLISHED
from natadv_core.features.lpips import TRUNK
from natadv_core.runtime import Runtime, Session, bundled, has_gpu
from natadv_core.sample import Record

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
        device = Session(bundled("gtsrb"), Runtime("cpu")).device
    except NatadvError as error:
        problems.append(str(error))
    if device and has_gpu():
        try:
            device = Session(bundled("gtsrb"), Runtime("cuda")).device
        except NatadvError:
            problems.append("there is a GPU, but CUDA does not load; install natadv's cuda extra")
    weights = {name: entry.weights for name, entry in PUBLISHED.items()} | {"lpips": TRUNK}
    return {
        "platform": f"Python {platform.python_version()} on {platform.platform()}",
        "versions": versions,
        "provider": device and f"{device.upper()}ExecutionProvider",
        "cache": str(cache_folder()),
        "weights": {name: _text(file.cached()) for name, file in weights.items()},
        "problems": problems,
    }


def _version(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None


def _text(path: Path | None) -> str | None:
    return None if path is None else str(path)
