"""Data sets with a row per sign: GTSDB's gt.txt, and manifests with box columns, such as LISA's."""

from collections import defaultdict
from pathlib import Path

from natadv_core.data.annotation import Annotation, Box, to_box
from natadv_core.data.sample import Record
from natadv_core.errors import InputError
from natadv_core.imaging.codecs import image_size
from natadv_core.io.annotations.frames import DataSet, Format, Frame, ImageFinder
from natadv_core.io.columns import BoxColumns
from natadv_core.io.delimited import heading, number
from natadv_core.io.files import reading
from natadv_core.io.manifest import Manifest


def boxed_rows(manifest: Manifest, columns: BoxColumns) -> DataSet:
    """A manifest's rows as frames."""
    path, track = manifest.path, _track(manifest)
    objects, faults = defaultdict[str, list[Annotation]](list), dict(manifest.faults)
    for line, row in (pair for pair in manifest.rows if pair[0] not in manifest.faults):
        try:
            own = objects[row["image"]]
            if any(name in row for name in columns.names):
                box = _box(row, columns, path.parent / row["image"])
                fields = {k: v for k, v in row.items() if k not in ("image", "label")}
                fields |= {
                    k: str(path.parent / fields[k]) for k in fields.keys() & {"mask", "original"}
                }
                fields = {} if manifest.is_gtsdb else track | fields
                own.append(Annotation(box, row.get("label"), fields=fields))
        except InputError as error:
            faults[line] = error
    if manifest.is_gtsdb:  # it names .ppm files, which copies have often converted
        finder = ImageFinder(path.parent)
        frames = [finder.frame([name], own) for name, own in objects.items()]
    else:
        frames = [Frame(path.parent / name, own) for name, own in objects.items()]
    frames += [Frame(Path(f"{path} line {line}"), fault=faults[line]) for line in sorted(faults)]
    kind: Format = "gtsdb" if manifest.is_gtsdb else "csv"
    return DataSet(kind, path.parent, frames, remarks=manifest.remarks)


def has_tracks(manifest: Manifest) -> bool:
    """Whether it has boxes, and tells which of them are one physical sign."""
    named = any("track" in heading(key) for _, row in manifest.rows[:1] for key in row)
    return manifest.box is not None and (named or bool(_track(manifest)))


def _track(manifest: Manifest) -> Record:
    """A table of numbered frames, each with one sign of the same class, is an approach to it."""
    rows, path = [row for _, row in manifest.rows], manifest.path
    headings = set(map(heading, {key for row in rows for key in row}))
    images, labels = ({row.get(key) for row in rows} for key in ("image", "label"))
    if "frame" not in headings or any("track" in name or name == "group" for name in headings):
        return {}
    one_sign = len(images) == len(rows) > 1 == len(labels)
    return {"track": f"{path.absolute().parent.name}/{path.stem}"} if one_sign else {}


def _box(row: Record, columns: BoxColumns, image: Path) -> Box:
    cells = [row.get(name, "") for name in columns.names]
    if len(numbers := [value for value in map(number, cells) if value is not None]) < 4:
        raise InputError(f"{cells} is no box; give four numbers of pixels")
    if max(numbers) <= 1:  # shares of the image's sides
        with reading(image) as file:
            numbers = [
                share * side for share, side in zip(numbers, image_size(file) * 2, strict=True)
            ]
    if columns.form == "corners":
        return to_box(numbers)
    x, y, width, height = numbers
    x, y = (x - width / 2, y - height / 2) if columns.form == "centre and size" else (x, y)
    return to_box([x, y, x + width, y + height])
