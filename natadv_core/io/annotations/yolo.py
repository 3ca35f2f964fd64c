"""YOLO data sets: a data.yaml, and a text file of boxes or polygons for each image."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from natadv_core.data.annotation import Annotation, to_box
from natadv_core.errors import InputError, naming
from natadv_core.imaging.codecs import image_size
from natadv_core.io.annotations.frames import DataSet, Frame
from natadv_core.io.class_names import parsed, read_class_names
from natadv_core.io.files import read_text, reading
from natadv_core.io.folders import image_files
from natadv_core.io.splits import Splits, left_out, split_named, splits_to_read


def read_yolo(path: Path, splits: Splits) -> DataSet:
    content, names = _configuration(path)
    # An image that two splits list belongs to the held-out one.
    placed = {
        image: split
        for split in ("train", "test", "val")
        for image in _images(path.parent, content, split)
    }
    if not placed:
        raise InputError("no images lie where it says; mend its path, val and train")
    return _data_set(path.parent, placed, names, "held-out" if splits == "usual" else splits)


def read_yolo_folder(
    folder: Path, images: list[Path], names_file: Path, splits: Splits
) -> DataSet | None:
    """A folder that no data.yaml describes. None if its images have no label files."""
    if not any(labels_of(image).is_file() for image in images):
        return None
    if names_file.suffix in (".yaml", ".yml"):
        names = _configuration(names_file)[1]
    else:
        names = dict(enumerate(read_class_names(names_file)))
    folders = (map(split_named, image.relative_to(folder).parts[:-1]) for image in images)
    placed = {i: next(filter(None, own), None) for i, own in zip(images, folders, strict=True)}
    return _data_set(folder, placed, names, splits)


def _configuration(path: Path) -> tuple[dict[str, Any], dict[int, str]]:
    content = parsed(read_text(path), ".yaml")
    try:
        given = content["names"]
        pairs = given.items() if isinstance(given, dict) else enumerate(given)
        names = {int(number): name.strip() for number, name in pairs}
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError("it is no YOLO data.yaml; it needs names, and val or train") from error
    if isinstance(given, str):
        raise InputError("its names are no list; write them as names: [stop, yield]")
    return content, names


def _data_set(
    root: Path, placed: Mapping[Path, str | None], names: dict[int, str], splits: Splits
) -> DataSet:
    kept = splits_to_read(set(placed.values()), splits)
    frames = [_frame(image, split, names) for image, split in placed.items() if split in kept]
    left = [split or "" for split in placed.values() if split not in kept]
    remarks = [left_out(root, len(left), sorted(set(left)))] if left else []
    return DataSet("yolo", root, frames, names, remarks)


def _images(folder: Path, content: dict[str, Any], split: str) -> Iterator[Path]:
    """Roboflow starts its paths with ../, and `path` is often that of another machine."""
    given = content.get(split) or content.get("valid" if split == "val" else "") or []
    for entry in [given] if isinstance(given, str) else given:
        parts = Path(str(entry).replace("\\", "/")).parts
        places = [folder / str(content.get("path", "")) / Path(*parts)]
        places += [folder.joinpath(*parts[start:]) for start in range(max(1, len(parts) - 1))]
        places.sort(key=lambda place: not place.resolve().is_relative_to(folder.resolve()))
        if (found := next(filter(Path.exists, places), None)) and found.is_dir():
            yield from image_files(found)
        elif found:
            yield from (
                found.parent / line.strip()
                for line in read_text(found).splitlines()
                if line.strip()
            )


def labels_of(image: Path) -> Path:
    """In labels/ in place of the last images/, or else beside the image."""
    parts = list(image.with_suffix(".txt").parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return Path(*parts) if Path(*parts).exists() else image.with_suffix(".txt")


def _frame(image: Path, split: str | None, names: dict[int, str]) -> Frame:
    try:
        with reading(image) as file:
            size = image_size(file)
        with naming(labels := labels_of(image)):
            lines = read_text(labels).splitlines() if labels.exists() else []
            return Frame(
                image, [_annotation(line, size, names) for line in lines if line.strip()], split
            )
    except InputError as error:
        return Frame(image, fault=error)


def _annotation(line: str, size: tuple[int, int], names: dict[int, str]) -> Annotation:
    try:
        index, *values = map(float, line.split())
        points = np.reshape(values[:4] if len(values) == 5 else values, (-1, 2)) * size
        name, (centre, sides) = names[int(index)], points[:2]
    except (ValueError, KeyError) as error:
        raise InputError(
            f"{line.strip()[:40]!r} is no class of data.yaml with a box or polygon; mend that line"
        ) from error
    if len(points) == 2:
        return Annotation(to_box([*centre - sides / 2, *centre + sides / 2]), name, int(index))
    box, outline = (
        to_box([*points.min(axis=0), *points.max(axis=0)]),
        points.round(2).ravel().tolist(),
    )
    return Annotation(box, name, int(index), [outline])
