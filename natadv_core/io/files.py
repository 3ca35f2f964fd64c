"""Reading users' files with clear errors, and writing files whole or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path

from natadv_core.errors import InputError, RunError


@contextmanager
def reading(path: Path) -> Iterator[BufferedReader]:
    _require_nameable(path)
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error


def read_bytes(path: Path, most: int = -1) -> bytes:
    with reading(path) as file:
        return file.read(most)


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def require_writable(path: Path, *, force: bool) -> None:
    """Refuse a target that cannot be written, or that exists and may not be replaced."""
    _require_nameable(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    if path.exists() and not path.is_file():  # renaming a draft over it would destroy it
        raise InputError(f"{path} is a device or a pipe; name an ordinary file")
    if path.exists() and not force:
        raise InputError(f"{path} exists; pass `force=` to replace it")
    if not (parent := next(p for p in path.absolute().parents if p.exists())).is_dir():
        raise InputError(f"{parent} is a file, not a folder; choose another output path")


def write_file(path: Path, data: bytes, *, force: bool) -> None:
    try:
        require_writable(path, force=force)
        draft = path.with_name(f".natadv-{os.urandom(6).hex()}.part")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            require_writable(path, force=force)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        kind = InputError if error.errno == errno.ENAMETOOLONG else RunError
        raise kind(f"cannot write {path}: {error.strerror}") from error


def _require_nameable(path: Path) -> None:
    """A path from a record may hold characters that no file name can."""
    with suppress(UnicodeEncodeError):
        if b"\0" not in os.fsencode(path):
            return
    raise InputError(f"{path} cannot be a file's name; mend the record")
