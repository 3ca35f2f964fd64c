"""Telling which kind of data set a path is."""

from dataclasses import replace
from pathlib import Path

from natadv_core.io import manifest
from natadv_core.io.annotations.frames import DataSet
from natadv_core.io.annotations.tables import boxed_rows, read_gtsdb
from natadv_core.io.annotations.voc import read_voc, voc_files
from natadv_core.io.files import read_bytes
from natadv_core.io.folders import is_folder


def read_data_set(path: Path, *, training: bool = False) -> DataSet | None:
    """None if the path is no set of annotated frames. The YAML and JSON readers load late."""
    suffix = path.suffix.lower()
    if is_folder(path):
        return _read_folder(path, training)
    if suffix in (".yaml", ".yml"):
        from natadv_core.io.annotations.yolo import read_yolo

        return read_yolo(path, training=training)
    if suffix == ".xml":
        return read_voc(path.parent, [path])
    if suffix == ".json" and path.is_file() and b'"categories"' in read_bytes(path):
        from natadv_core.io.annotations.coco import read_coco

        return read_coco(path)
    if suffix == ".txt" and path.is_file() and b";" in read_bytes(path, 200).partition(b"{")[0]:
        return read_gtsdb(path)
    if suffix in manifest.SUFFIXES:
        return boxed_rows(path, manifest.read_manifest(path))
    return None


def _read_folder(folder: Path, training: bool) -> DataSet | None:
    """By the annotation files that lie where each format keeps them."""
    if (folder / "data.yaml").is_file():
        return read_data_set(folder / "data.yaml", training=training)
    if files := voc_files(folder):
        return read_voc(folder, files)
    for pattern in ("annotations/instances_*.json", "*coco*.json", "gt.txt"):
        found = (read_data_set(file) for file in sorted(folder.glob(pattern)))
        if parts := [part for part in found if part]:
            return replace(parts[0], root=folder, frames=[f for p in parts for f in p.frames])
    return None
