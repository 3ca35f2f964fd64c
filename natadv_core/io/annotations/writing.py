"""Writing annotations beside perturbed frames, in the format that they came in."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from natadv_core.data.sample import Record
from natadv_core.io.annotations.frames import DataSet
from natadv_core.io.annotations.voc import CORNERS
from natadv_core.text import inert, printable


@dataclass(frozen=True)
class WrittenFrame:
    """An image that has been written, and the `annotations` of its record."""

    path: PurePosixPath
    """From the new data set's folder."""
    size: tuple[int, int]
    objects: list[Record]


def image_folder(like: DataSet, split: str | None) -> str:
    split = (
        split if split in ("train", "val", "test") else None
    )  # a table's column may say anything
    if like.format == "yolo":
        return f"{split or 'train'}/images"
    return f"{split}/images" if split else "images"


def annotation_files(like: DataSet, frames: list[WrittenFrame]) -> Iterator[tuple[str, bytes]]:
    """Each file's path from the new data set's folder, and its content."""
    if like.format == "yolo":
        yield from _yolo(like.names, frames)
        return
    for split in sorted({frame.path.parent.parent for frame in frames}):
        own = [
            replace(frame, path=frame.path.relative_to(split))
            for frame in frames
            if frame.path.parent.parent == split
        ]
        yield from ((str(split / name), content) for name, content in _of_one_split(like, own))


def _of_one_split(like: DataSet, frames: list[WrittenFrame]) -> Iterator[tuple[str, bytes]]:
    if like.format == "coco":
        yield "coco.json", _coco(like.names, frames)
    elif like.format == "voc":
        yield from ((f"annotations/{frame.path.stem}.xml", _voc(frame)) for frame in frames)
    else:
        yield "gt.txt" if like.format == "gtsdb" else "annotations.csv", _table(like, frames)


def _yolo(names: dict[int, str], frames: list[WrittenFrame]) -> Iterator[tuple[str, bytes]]:
    import yaml

    for frame in frames:
        lines = []
        for own in frame.objects:
            low, high = np.reshape(own["box"], (2, 2))
            points = (
                np.reshape(own["polygons"][0], (-1, 2))
                if "polygons" in own
                else [(low + high) / 2, high - low]
            )
            shares = (np.array(points) / frame.size).ravel()
            lines.append(
                " ".join([str(own["index"]), *(f"{share:.6f}" for share in shares)]) + "\n"
            )
        yield f"{frame.path.parts[0]}/labels/{frame.path.stem}.txt", "".join(lines).encode()
    splits = {frame.path.parts[0]: str(frame.path.parent) for frame in frames}
    usual = dict.fromkeys(("train", "val"), next(iter(splits.values())))  # trainers want both
    yield "data.yaml", yaml.safe_dump(usual | splits | {"names": names}, sort_keys=False).encode()


def _coco(names: dict[int, str], frames: list[WrittenFrame]) -> bytes:
    images, objects = list[Record](), list[Record]()
    for number, frame in enumerate(frames, 1):
        width, height = frame.size
        images.append(
            {"id": number, "file_name": frame.path.name, "width": width, "height": height}
        )
        for own in frame.objects:
            x, y, right, bottom = own["box"]
            box = [x, y, round(right - x, 2), round(bottom - y, 2)]
            about = {"id": len(objects) + 1, "image_id": number, "category_id": own["index"]}
            shape = {"bbox": box, "area": box[2] * box[3], "segmentation": own.get("polygons", [])}
            objects.append(about | shape | {"iscrowd": 0})
    categories = [{"id": number, "name": name} for number, name in names.items()]
    return json.dumps({"images": images, "annotations": objects, "categories": categories}).encode()


def _voc(frame: WrittenFrame) -> bytes:
    root = Element("annotation")
    SubElement(root, "filename").text = printable(frame.path.name)
    size = SubElement(root, "size")
    for name, value in zip(("width", "height", "depth"), (*frame.size, 3), strict=True):
        SubElement(size, name).text = str(value)
    for own in frame.objects:
        SubElement(element := SubElement(root, "object"), "name").text = printable(own["name"])
        box = SubElement(element, "bndbox")
        for corner, place in zip(CORNERS, own["box"], strict=True):
            SubElement(box, corner).text = f"{place:g}"
    indent(root)
    return tostring(root, "unicode").encode() + b"\n"


def _table(like: DataSet, frames: list[WrittenFrame]) -> bytes:
    gtsdb, text = like.format == "gtsdb", io.StringIO()
    writer = csv.writer(text, delimiter=";" if gtsdb else ",", lineterminator="\n")
    writer.writerows([] if gtsdb else [("path", "x1", "y1", "x2", "y2", "label")])
    for frame in frames:
        for own in frame.objects:
            place = frame.path.name if gtsdb else frame.path
            writer.writerow([place, *(f"{x:g}" for x in own["box"]), inert(own.get("name", ""))])
    return text.getvalue().encode(errors="backslashreplace")
