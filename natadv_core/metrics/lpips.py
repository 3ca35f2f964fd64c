"""LPIPS 0.1 with its VGG-16 trunk, from the published weights."""

import hashlib
import io
import pickle
import urllib.request
from collections import OrderedDict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.errors import InputError, RunError
from natadv_core.io.files import read_bytes, write_file
from natadv_core.runtime.cache import cache_folder
from natadv_core.runtime.pretrained import Pretrained
from natadv_core.runtime.session import Runtime, Session
from natadv_core.runtime.weights import bundled, sha256_of

TRUNK = Pretrained(
    "timm/vgg16.tv_in1k",
    "model.safetensors",
    "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
    "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    ("features.",),
    "`lpips_trunk=`",
)
HEADS_URL = (
    "https://raw.githubusercontent.com/richzhang/PerceptualSimilarity/master/"
    "lpips/weights/v0.1/vgg.pth"
)
HEADS_SHA256 = "a78928a0af1e5f0fcb1f3b9e8f8c3a2a5a3de244d830ad5c1feddc79b8432868"
_SIDES = (16, 1600)  # the trunk halves an image four times, and needs about 1 KB a pixel


class Lpips:
    """Call it with two images to get their perceptual distance."""

    def __init__(self, runtime: Runtime, weights: dict[str, Floats]) -> None:
        self._session = Session(bundled("lpips-graph"), runtime, weights)

    @classmethod
    def load(cls, runtime: Runtime, trunk: Path | None, heads: Path | None) -> Lpips:
        return cls(runtime, _read_heads(heads or _fetch_heads()) | TRUNK.tensors(trunk))

    def __call__(self, before: Pixels, after: Pixels) -> float:
        if min(before.shape[:2]) < _SIDES[0] or max(before.shape[:2]) > _SIDES[1]:
            raise InputError("LPIPS takes sides of {} to {:,} px; resize both".format(*_SIDES))
        pair = np.stack([before, after]).transpose(0, 3, 1, 2) / np.float32(127.5) - 1
        return float(self._session.run({"images": pair})[0][0])


def _fetch_heads() -> Path:
    """From the lpips package if that is installed, else from the cache, else from its authors."""
    cached, package = cache_folder() / "lpips-vgg-0.1.pth", find_spec("lpips")
    installed = (
        [Path(package.origin).parent / "weights/v0.1/vgg.pth"] if package and package.origin else []
    )
    for path in (*installed, cached):
        if path.is_file() and sha256_of(path) == HEADS_SHA256:
            return path
    try:
        with urllib.request.urlopen(HEADS_URL, timeout=30) as response:
            write_file(cached, response.read(1 << 20), force=True)
    except OSError as error:
        raise RunError(
            f"cannot download the LPIPS heads ({error}). Run `pip install --no-deps lpips`, "
            f"or fetch {HEADS_URL} elsewhere and pass it with `lpips_heads=`"
        ) from error
    return cached


class _StorageKeys(pickle.Unpickler):
    """Reads a state dict without torch, and runs none of it. A tensor is its storage's key."""

    def find_class(self, module: str, name: str) -> Any:
        return OrderedDict if name == "OrderedDict" else lambda key, *_: key

    def persistent_load(self, storage: Any) -> str:
        return str(storage[2])


def _read_heads(path: Path) -> dict[str, Floats]:
    """torch's first format: three headers, the state, its storages' order, then each storage."""
    file = io.BytesIO(read_bytes(path))
    if hashlib.sha256(file.getvalue()).hexdigest() != HEADS_SHA256:
        raise InputError(f"{path} is cut off or is another file; download {HEADS_URL}")
    *_, state, order = (_StorageKeys(file, encoding="latin1").load() for _ in range(5))
    storages = {}
    for key in order:
        count = int.from_bytes(file.read(8), "little")
        storages[key] = np.frombuffer(file.read(4 * count), "<f4").copy()
    return {f"heads.{n}": storages[state[f"lin{n}.model.1.weight"]] for n in range(len(state))}
