"""`--per-frame -o DIR`: perturbed frames, with their annotations in the input's format."""

from dataclasses import replace
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from natadv_cli.batch import Writer
from natadv_cli.output.image_writers import Encoded, FolderWriter
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.io.annotations.frames import DataSet
from natadv_core.io.annotations.writing import WrittenFrame, annotation_files, image_folder
from natadv_core.io.files import write_file


def with_annotations(writer: Writer[Any], like: DataSet | None) -> Writer[Any]:
    """The writer as it is, unless it fills a folder from one data set."""
    if not isinstance(writer, FolderWriter) or not writer.output.out or like is None:
        return writer
    if like.root.resolve() == writer.path.resolve():
        raise InputError(f"{writer.path} holds the data set itself; name another folder")
    return _DataSetWriter(writer, like)


class _DataSetWriter(Writer[tuple[Encoded, Sample]]):
    def __init__(self, images: FolderWriter, like: DataSet) -> None:
        self._images, self._like, self.path = images, like, images.path
        self._frames: list[WrittenFrame] = []

    def encode(self, sample: Sample) -> tuple[Encoded, Sample]:
        folder = image_folder(self._like, sample.record.get("split"))
        placed = {"id": f"{folder}/{PureWindowsPath(sample.id).name}", "source": sample.id}
        return self._images.encode(replace(sample, original=None).with_fields(placed)), sample

    def write(self, encoded: tuple[Encoded, Sample]) -> None:
        path, sample = self._images.place(encoded[0]).relative_to(self._images.path), encoded[1]
        size = sample.pixels.shape[1], sample.pixels.shape[0]
        self._frames.append(
            WrittenFrame(PurePosixPath(path.as_posix()), size, sample.record["annotations"])
        )

    def close(self) -> None:
        for name, content in annotation_files(self._like, self._frames) if self._frames else ():
            write_file(self._images.path / name, content, force=self._images.output.force)
