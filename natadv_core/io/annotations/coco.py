"""COCO data sets: one JSON file of images, annotations and categories."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from natadv_core.data.annotation import Annotation
from natadv_core.errors import InputError
from natadv_core.io.annotations.frames import DataSet, ImageFinder


class _Image(Struct):
    id: int | str
    file_name: str


class _Object(Struct):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]
    segmentation: Any = None
    iscrowd: int | bool = 0
    track_id: int | str | None = None


class _Category(Struct):
    id: int
    name: str


class _File(Struct):
    images: list[_Image]
    annotations: list[_Object]
    categories: list[_Category]


def read_coco(path: Path, text: str) -> DataSet:
    """Crowds are no single signs, and are left out."""
    try:
        content = msgspec.json.decode(text, type=_File, strict=False)
    except msgspec.DecodeError as error:
        raise InputError(f"it is no whole COCO file ({error}); export it again") from error
    names = {category.id: category.name for category in content.categories}
    objects = defaultdict[int | str, list[Annotation]](list)
    for own in (own for own in content.annotations if not own.iscrowd):
        x, y, width, height = own.bbox
        parts = own.segmentation if isinstance(own.segmentation, list) else []  # else run lengths
        polygons = [part for part in parts if isinstance(part, list) and len(part) >= 6]
        name, track = names.get(own.category_id, str(own.category_id)), own.track_id
        box, fields = (x, y, x + width, y + height), {} if track is None else {"track": track}
        objects[own.image_id].append(Annotation(box, name, own.category_id, polygons, fields))
    finder = ImageFinder(path.parent, path.stem.rpartition("_")[2])  # instances_val2017: val2017/
    frames = [finder.frame([image.file_name], objects[image.id]) for image in content.images]
    return DataSet("coco", path.parent, frames, names)
