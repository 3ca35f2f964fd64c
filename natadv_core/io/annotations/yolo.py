"""YOLO data sets: a data.yaml, and a text file of boxes or polygons for each image."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from natadv_core.data.annotation import Annotation, to_box
from natadv_core.errors import InputError, naming
from natadv_core.imaging.codecs import image_size
from natadv_core.io.annotations.frames import DataSet, Frame
from natadv_core.io.files import read_text, reading
from natadv_core.io.folders import image_files


def read_yolo(path: Path, *, training: bool) -> DataSet:
    """Without `training`, the training split is read only if there is no other."""
    try:
        content = yaml.load(read_text(path), yaml.BaseLoader)  # all as text: a class may be "no"
        given = content["names"]
        names = {
            int(n): str(name)
            for n, name in (given.items() if isinstance(given, dict) else enumerate(given))
        }
    except (yaml.YAMLError, LookupError, TypeError, ValueError) as error:
        raise InputError("it is no YOLO data.yaml; it needs names, and val or train") from error
    splits = {
        split: list(_images(path.parent, content, split)) for split in ("val", "test", "train")
    }
    if not training and (splits["val"] or splits["test"]):
        del splits["train"]
    placed = {image: split for split, images in reversed(splits.items()) for image in images}
    if not placed:
        raise InputError("no images lie where it says; mend its path, val and train")
    frames = [_frame(image, split, names) for image, split in placed.items()]
    return DataSet("yolo", path.parent, frames, names)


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


def _frame(image: Path, split: str, names: dict[int, str]) -> Frame:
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
