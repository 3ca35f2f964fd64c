"""Pairing each image with a file elsewhere: its mask, or its original."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from natadv_core.data.sample import Sample
from natadv_core.errors import InputError, naming
from natadv_core.io.files import read_bytes
from natadv_core.io.folders import image_files
from natadv_core.io.png import MAX_BYTES


class Counterparts[T]:
    """`path` is one file that serves every image, or a folder of files named like the images."""

    def __init__(self, path: Path, role: str, decode: Callable[[bytes], T]) -> None:
        self._root, self._role, self._decode = path, role, decode
        self._single = None if path.is_dir() else self._read(path)
        self._by_stem: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for file in image_files(path) if path.is_dir() else ():
            self._by_stem[file.relative_to(path).with_suffix("").parts].append(file)
        self._used: set[Path] = set()

    def of(self, sample: Sample) -> T:
        if self._single is not None:
            return self._single
        self._used.add(path := self._find(sample))
        return self._read(path)

    def unused(self) -> list[Path]:
        return [
            file for files in self._by_stem.values() for file in files if file not in self._used
        ]

    def _find(self, sample: Sample) -> Path:
        """The file that matches the longest tail of the image's path, whatever the extension.

        A result that natadv wrote under another name is matched by the path that it came from.
        """
        names = [
            PurePosixPath(str(name)) for name in (sample.record.get("source"), sample.id) if name
        ]
        for length in range(max((len(name.parts) for name in names), default=0), 0, -1):
            for name in names:
                found = self._by_stem.get((*name.parts[:-1], name.stem)[-length:], [])
                found = [file for file in found if file.name == name.name] or found
                if len(found) > 1:
                    raise InputError(
                        f"{found[0]} or {found[1]} could be its {self._role}; keep one"
                    )
                if found:
                    return found[0]
        raise InputError(f"{self._root} has no {self._role} for it; add {sample.id} there")

    def _read(self, path: Path) -> T:
        data = read_bytes(path, MAX_BYTES)
        with naming(f"{self._role} {path}"):
            return self._decode(data)
