"""Where image tools put their results: stdout, one file, or a folder."""

import os
import re
from collections.abc import Callable
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from natadv_cli.batch import Writer
from natadv_cli.options.common import ImageOutput
from natadv_cli.output import console
from natadv_core.arrays import Pixels
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import InputError, UsageError
from natadv_core.imaging.codecs import encode_gif
from natadv_core.io import records
from natadv_core.io.files import require_writable, write_file
from natadv_core.io.folders import IMAGE_SUFFIXES

type Encoded = tuple[Record, bytes]
_DRIVES = re.compile("^(.:)+")


def image_writer(tool: str, output: ImageOutput, flag: str = "-o") -> Writer[Any]:
    if output.out in (None, "-"):
        if output.json or not console.stdout_is_terminal():
            return _Stream(records.to_json if output.json else records.to_png)
        return FolderWriter(Path(), output, tool)
    path = Path(output.out or ".")
    if path.is_dir() or str(output.out).endswith(("/", os.sep)):
        return FolderWriter(path, output)
    if path.suffix.lower() == ".png":
        return _OneFile(path, output, flag)
    if path.suffix.lower() in IMAGE_SUFFIXES | {".json", ".jsonl", ".csv"}:
        raise InputError(
            f"{flag} {path}: natadv writes PNG, which loses nothing; name a .png or folder"
        )
    return FolderWriter(path, output)


class SidePictures:
    """Pictures that a tool draws besides its results, named after the inputs."""

    def __init__(self, flag: str, target: str, *, force: bool) -> None:
        if target in ("-", ""):
            raise InputError(f"{flag} needs a file or folder; stdout carries the results")
        self._writer = image_writer("", ImageOutput(target, force=force), flag)
        self.path = self._writer.path

    def add(self, pixels: Pixels, about: Sample) -> None:
        names: Record = {key: about.record[key] for key in ("id", "variant") if key in about.record}
        self._writer.write(self._writer.encode(Sample(pixels, names)))

    def close(self) -> None:
        self._writer.close()


class _Stream(Writer[bytes]):
    def __init__(self, encoder: Callable[[Sample], bytes]) -> None:
        self._encoder = encoder

    def encode(self, sample: Sample) -> bytes:
        return self._encoder(sample)

    def write(self, encoded: bytes) -> None:
        console.emit(encoded)


class _Files(Writer[Encoded]):
    path: Path

    def __init__(self, path: Path, output: ImageOutput) -> None:
        self.path, self.output = path, output

    def encode(self, sample: Sample) -> Encoded:
        return records.stamped(sample), records.to_png(sample)

    def _save(self, path: Path, encoded: Encoded) -> None:
        record, png = encoded
        write_file(path, png, force=self.output.force)
        if self.output.json:
            console.emit(records.dumps(record | {"image": path.as_posix()}))


class _OneFile(_Files):
    def __init__(self, path: Path, output: ImageOutput, flag: str) -> None:
        super().__init__(path, output)
        self._flag = flag
        require_writable(path, force=output.force)
        self._held: Encoded | None = None

    def write(self, encoded: Encoded) -> None:
        if self._held is not None:
            raise UsageError(f"{self._flag} {self.path} takes one image; name a folder for several")
        self._held = encoded

    def close(self) -> None:
        if self._held is not None:
            self._save(self.path, self._held)


class GifWriter(_OneFile):
    """For one sweep, whose strip becomes the frames."""

    def encode(self, sample: Sample) -> Encoded:
        frames = np.hsplit(sample.pixels, len(sample.record["sweep"]["alphas"]))
        return sample.record, encode_gif(frames)


class FolderWriter(_Files):
    """With a `tool`, files are named for it, lie side by side, and are announced."""

    def __init__(self, path: Path, output: ImageOutput, tool: str | None = None) -> None:
        super().__init__(path, output)
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; name a folder or a .png")
        self._tool = tool
        self._taken: set[str] = set()

    def write(self, encoded: Encoded) -> None:
        self.place(encoded)

    def place(self, encoded: Encoded) -> Path:
        path = self.path / self._free_name(encoded[0])
        self._save(path, encoded)
        if self._tool:
            console.say(f"wrote {path}")
        return path

    def _free_name(self, record: Record) -> Path:
        """A relative path that stays inside the folder, and that this run has not used."""
        given = PureWindowsPath(str(record.get("id")).replace("\0", ""))  # splits at both slashes
        # On Windows a drive restarts a path wherever it stands, and ".. " is "..".
        parts = [_DRIVES.sub("", p) for p in (given.parts[-1:] if given.anchor else given.parts)]
        *folders, name = [part for part in parts if part.strip(". /\\")] or ["image"]
        stem = Path(name).stem if Path(name).suffix.lower() in IMAGE_SUFFIXES else name
        if isinstance(variant := record.get("variant"), int):
            stem = stem.removesuffix(f".{variant}") + f".{variant}"
        folder, ending = (Path(), f".{self._tool}.png") if self._tool else (Path(*folders), ".png")
        options = (folder / f"{stem}{f'-{n}' if n > 1 else ''}{ending}" for n in count(1))
        path = next(path for path in options if str(path).casefold() not in self._taken)
        self._taken.add(str(path).casefold())
        return path
