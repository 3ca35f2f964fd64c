"""The files that make up an ONNX model: itself, and any that hold its weights."""

import hashlib
import os
import re
from pathlib import Path

from natadv_core.files import read_bytes, reading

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
