"""Telling which kind of data set a path is. The YAML and JSON readers load late."""

from dataclasses import replace
from pathlib import Path

from natadv_core.io.annotations.frames import DataSet
from natadv_core.io.annotations.tables import boxed_rows
from natadv_core.io.annotations.voc import read_voc, voc_files
from natadv_core.io.files import read_bytes, read_text
from natadv_core.io.folders import is_file, is_folder
from natadv_core.io.manifest import Manifest, is_manifest, read_manifest
from natadv_core.io.splits import Splits

_YOLO_FILES = ("data.yaml", "data.yml", "dataset.yaml")
_YOLO_NAMES = ("classes.txt", "labels/classes.txt", "obj.names", "classes.names", "_darknet.labels")
_FILES = (
    "annotations/instances_*.json",
    "*coco*.json",
    "*createml*.json",
    "annotations.json",
    "result.json",
    "gt.txt",
)


def read_listing_file(path: Path, splits: Splits = "usual") -> DataSet | Manifest | None:
    """A file that lists images. None if it is of another kind."""
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        from natadv_core.io.annotations.yolo import read_yolo

        return read_yolo(path, splits)
    if suffix == ".xml":
        return read_voc(path.parent, [path])
    if suffix == ".json" and is_file(path) and '"categories"' in (text := read_text(path)):
        from natadv_core.io.annotations.coco import read_coco

        return read_coco(path, text)
    return as_read(read_manifest(path)) if is_manifest(path) else None


def as_read(manifest: Manifest) -> DataSet | Manifest:
    """With boxes, it is a data set of frames."""
    return boxed_rows(manifest, manifest.box) if manifest.box else manifest


def read_annotated_folder(folder: Path, images: list[Path], splits: Splits) -> DataSet | None:
    """By the annotation files that lie where each format keeps them."""
    if config := next(filter(is_file, (folder / name for name in _YOLO_FILES)), None):
        from natadv_core.io.annotations.yolo import read_yolo

        if config.name == _YOLO_FILES[0] or b"names" in read_bytes(config):
            return read_yolo(config, splits)
    if files := voc_files(folder):
        return read_voc(folder, files)
    for pattern in _FILES:
        found = (read_listing_file(file) for file in sorted(folder.glob(pattern)))
        if parts := [part for part in found if isinstance(part, DataSet)]:
            return replace(parts[0], root=folder, frames=[f for p in parts for f in p.frames])
    # One split of an export has its names above it.
    above = [f"../{name}" for name in _YOLO_FILES if is_folder(folder / "labels")]
    if names := next(filter(is_file, (folder / name for name in (*_YOLO_NAMES, *above))), None):
        from natadv_core.io.annotations.yolo import read_yolo_folder

        return read_yolo_folder(folder, images, names, splits)
    return None
