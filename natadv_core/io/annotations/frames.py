"""What every format is read into: frames, each with a file and its annotations."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Literal

from natadv_core.data.annotation import Annotation
from natadv_core.errors import InputError
from natadv_core.io.folders import image_files

type Format = Literal["yolo", "coco", "voc", "gtsdb", "csv"]


@dataclass(frozen=True)
class Frame:
    """One image of a data set. With a `fault`, it could not be read."""

    path: Path
    annotations: list[Annotation] = field(default_factory=list)
    split: str | None = None
    fault: InputError | None = None


@dataclass(frozen=True)
class DataSet:
    """Frames, and what it takes to write others like them."""

    format: Format
    root: Path
    frames: list[Frame]
    names: dict[int, str] = field(default_factory=dict)
    """Of its classes, by the numbers that it gives them."""
    remarks: list[str] = field(default_factory=list)
    """What its reader chose or left out, which the user should know."""


def joined(parts: Sequence[DataSet], root: Path) -> DataSet:
    """Those that differ in format, or number their classes differently, make a table."""
    first, frames = parts[0], [frame for part in parts for frame in part.frames]
    alike = all((part.format, part.names) == (first.format, first.names) for part in parts)
    return (
        DataSet(first.format, root, frames, first.names) if alike else DataSet("csv", root, frames)
    )


class ImageFinder:
    """Annotations seldom say where their images are, and often have an older file extension."""

    def __init__(self, near: Path, *more: str) -> None:
        """`near` is the annotations' folder. `more` are likely names of the images' folder."""
        self._near, names = near, (*more, "images", "JPEGImages", "img")
        above = near.parent if near.name not in ("", "..") else near / ".."
        self._folders = [near, *(base / name for base in (near, above) for name in names), above]
        self._folders += [above / "images" / name for name in more]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict[str, list[Path]](list)
        for folder in filter(Path.is_dir, self._folders):
            for file in image_files(folder, deep=False):
                found[file.stem].append(file)
        return found

    def frame(self, names: Iterable[str], annotations: list[Annotation]) -> Frame:
        """`names` are what the image may be called, the likeliest first."""
        given = [PureWindowsPath(name) for name in names if name]  # it splits at both slashes
        for name in given:
            exact = (folder / name.as_posix() for folder in self._folders)
            if path := next(filter(Path.is_file, exact), None) or next(
                iter(self._by_stem.get(name.stem, ())), None
            ):
                return Frame(path, annotations)
        missing = InputError("its image is missing; put it beside the annotations, or in images/")
        return Frame(self._near / (given[0].name if given else "?"), fault=missing)
