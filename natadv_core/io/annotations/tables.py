"""Data sets with a row per sign: GTSDB's gt.txt, and manifests with box columns, such as LISA's."""

import re
from collections import defaultdict
from pathlib import Path

from natadv_core.data.annotation import Annotation, Box, to_box
from natadv_core.data.sample import Record
from natadv_core.errors import InputError, naming
from natadv_core.io.annotations.frames import DataSet, Frame, ImageFinder
from natadv_core.io.files import read_text

# In lower case, without spaces or punctuation. The first group gives two corners.
_CORNERS = (
    ("x1", "y1", "x2", "y2"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("roix1", "roiy1", "roix2", "roiy2"),
    ("left", "top", "right", "bottom"),
    ("upperleftcornerx", "upperleftcornery", "lowerrightcornerx", "lowerrightcornery"),
)
_CORNER_AND_SIZE = (
    ("x", "y", "w", "h"),
    ("x", "y", "width", "height"),
    ("left", "top", "width", "height"),
    ("bboxx", "bboxy", "bboxwidth", "bboxheight"),
)


def read_gtsdb(path: Path) -> DataSet:
    """Each line is file;x1;y1;x2;y2;class."""
    objects = defaultdict[str, list[Annotation]](list)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if (cells := [cell.strip() for cell in line.split(";")]) != [""]:
            with naming(f"line {number}"):
                if len(cells) != 6:
                    raise InputError("write each line as GTSDB does: file;x1;y1;x2;y2;class")
                objects[cells[0]].append(Annotation(to_box(cells[1:5]), cells[5]))
    finder = ImageFinder(path.parent)
    return DataSet("gtsdb", path.parent, [finder.frame([n], own) for n, own in objects.items()])


def boxed_rows(path: Path, rows: list[tuple[int, Record]]) -> DataSet | None:
    """A manifest's rows as frames. None if it has no box columns."""
    columns = {re.sub(r"[\W_]", "", key).lower(): key for _, row in rows for key in row}
    spelling = next((s for s in (*_CORNERS, *_CORNER_AND_SIZE) if columns.keys() >= set(s)), None)
    if spelling is None:
        return None
    # A table of numbered frames, each with one sign of the same class, is an approach to that sign.
    images, labels = ({row.get(key) for _, row in rows} for key in ("image", "label"))
    one_track = "frame" in columns and len(images) == len(rows) > 1 == len(labels)
    track = {"track": f"{path.absolute().parent.name}/{path.stem}"} if one_track else {}
    track = {} if any("track" in name or name == "group" for name in columns) else track
    objects, faults = defaultdict[str, list[Annotation]](list), list[Frame]()
    for line, row in rows:
        cells = [row.get(columns[name]) for name in spelling]
        try:
            if "image" not in row:
                raise InputError("the row has no path; fill it in")
            own = objects[row["image"]]
            if any(cells):
                box = to_box(cells) if spelling in _CORNERS else _from_size(cells)
                fields = {k: v for k, v in row.items() if k not in ("image", "label")}
                fields |= {
                    k: str(path.parent / fields[k]) for k in fields.keys() & {"mask", "original"}
                }
                own.append(Annotation(box, row.get("label"), fields=track | fields))
        except InputError as error:
            faults.append(Frame(Path(f"{path} line {line}"), fault=error))
    frames = [Frame(path.parent / name, own) for name, own in objects.items()]
    return DataSet("csv", path.parent, frames + faults)


def _from_size(cells: list[str | None]) -> Box:
    try:
        x, y, width, height = (float(cell or "") for cell in cells)
    except ValueError as error:
        raise InputError(f"{cells} is no box; give four numbers of pixels") from error
    return to_box([x, y, x + width, y + height])
