"""The files that make up an ONNX model, and the models that ship with natadv."""

import hashlib
import os
import re
from importlib.util import find_spec
from pathlib import Path

from natadv_core.errors import RunError
from natadv_core.io.files import read_bytes, reading

# In protobuf, an external tensor has the key "location", then its path's length, then the path.
_SIDE_FILE = re.compile(rb"\n\x08location\x12([\x01-\x7f])")


def sha256_of(path: Path) -> str:
    with reading(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def model_files(path: Path) -> list[Path]:
    model = read_bytes(path)
    named = {model[m.end() : m.end() + m[1][0]] for m in _SIDE_FILE.finditer(model)}
    names = (Path(os.fsdecode(name)) for name in sorted(named) if b"\0" not in name)
    sides = (path.parent / name for name in names if not name.anchor and ".." not in name.parts)
    return [path, *filter(Path.is_file, sides)]


def model_hash(path: Path) -> str:
    return "".join(map(sha256_of, model_files(path)))


def bundled(name: str) -> Path:
    """The path of an ONNX file that ships with natadv."""
    package = find_spec("natadv_models")
    if package is None or package.origin is None:
        raise RunError("the bundled models are missing; install natadv again")
    return Path(package.origin).parent / "weights" / f"{name}.onnx"
