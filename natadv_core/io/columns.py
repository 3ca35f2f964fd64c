"""What the columns of a manifest mean. Every name here is spelled as `heading` spells it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from natadv_core.errors import InputError
from natadv_core.io.delimited import heading, number
from natadv_core.io.folders import is_image_name
from natadv_core.io.splits import split_named
from natadv_core.text import listed

PATHS = (
    *("path", "filename", "file", "filepath", "imagepath", "imgpath", "image", "img", "imagefile"),
    *("imagefilename", "imagename", "imgname", "fname", "filenames", "filepaths", "paths"),
)
IDENTIFIERS = ("imageid", "imgid", "id", "name")
"""Such a column has the paths only if files are named so."""
_LABELS = (
    *("label", "classid", "annotationtag", "class", "classname", "labelname", "labels", "classes"),
    *("classlabel", "truelabel", "trueclass", "groundtruth", "category", "categoryname", "target"),
    *("signname", "signclass", "signtype", "signlabel", "labelid", "categoryid", "classindex"),
    *("classidx", "labelindex", "cls", "gt", "ytrue"),
)
_LIKE_A_LABEL = re.compile(r"(?!.*(pred|labell?e[dr]|classifie)).*(label|class|categor|target)")
_MAYBE_A_LABEL = re.compile(r"sign|tag|type|truth|name$|^y$")
_LIKE_A_BOX = re.compile(
    r"box|bound|corner|^roi|^objects$|^region|^polygon|^[xy](\d|min|max|c|cent(er|re))?$"
    r"|^(min|max|c|cent(er|re))[xy]$|^(left|top)$"
)
_OWN = ("image", "label", "mask", "original", "group", "track", "split", "id")
_NO_CLASS = "unlabeled"  # Roboflow's column for images without one


@dataclass(frozen=True)
class BoxColumns:
    """The four that hold a box."""

    names: Sequence[str]
    form: Literal["corners", "corner and size", "centre and size"]


_STARTS, _SIZES = (("x", "y"), ("left", "top")), (("w", "h"), ("width", "height"))
_CENTRES = (("xcenter", "ycenter"), ("centerx", "centery"), ("cx", "cy"), ("xc", "yc"))
_BOXES = [
    *(
        BoxColumns(names, "corners")
        for names in (
            ("x1", "y1", "x2", "y2"),
            ("x0", "y0", "x1", "y1"),
            ("xmin", "ymin", "xmax", "ymax"),
            ("minx", "miny", "maxx", "maxy"),
            ("left", "top", "right", "bottom"),
            ("upperleftcornerx", "upperleftcornery", "lowerrightcornerx", "lowerrightcornery"),
        )
    ),
    *(BoxColumns((*corner, *size), "corner and size") for corner in _STARTS for size in _SIZES),
    *(BoxColumns((*centre, *size), "centre and size") for centre in _CENTRES for size in _SIZES),
]
_CORNERS = ["x1", "y1", "x2", "y2"]
_HEADLESS = (
    ["path"],
    ["path", "label"],
    ["label", "path"],
    ["split", "path", "label"],  # AutoML
    ["path", *_CORNERS],
    ["path", *_CORNERS, "label"],  # GTSDB
    ["path", "label", *_CORNERS],
    ["path", "width", "height", *_CORNERS, "label"],  # TSRD and GTSRB
    ["path", "width", "height", "label", *_CORNERS],  # TensorFlow
)


def box_columns(header: Collection[str]) -> BoxColumns | None:
    """With their names as the header has them."""
    columns = {heading(name): name for name in header}
    for prefix in ("", "roi", "bbox", "box"):
        for box in _BOXES:
            if all(prefix + name in columns for name in box.names):
                return BoxColumns([columns[prefix + name] for name in box.names], box.form)
    return None


def label_column(header: Sequence[str]) -> str | None:
    headings = [heading(name) for name in header]
    if (first := next((name for name in _LABELS if name in headings), None)) is None:
        return None
    if headings.count(first) > 1:
        raise InputError("the manifest has two label columns; rename one")
    return header[headings.index(first)]


def one_hot_columns(header: Sequence[str], rows: Sequence[dict[str, str]]) -> list[str]:
    """A column of 0 and 1 for each class, if most rows have a 1. Otherwise none."""

    def is_binary(name: str) -> bool:
        """A few cells that are no number spoil only their rows."""
        flags = Counter(_flag(row[name]) for row in rows if name in row)
        return flags.keys() <= {0, 1, None} and 2 * flags[None] < flags.total()

    binary = [name for name in header if name and name not in _OWN and is_binary(name)]
    marked = sum(any(_flag(row.get(name, "")) for name in binary) for row in rows)
    return binary if len(binary) > 1 and 2 * marked > len(rows) else []


def one_hot_label(one_hot: Sequence[str], row: dict[str, str]) -> str | None:
    flags = {name: _flag(row[name]) for name in one_hot if name in row}
    for name in (name for name, flag in flags.items() if flag is None):
        raise InputError(f"it has {row[name]!r} under {name!r}; make that 0 or 1")
    marked = [name for name, flag in flags.items() if flag and name.lower() != _NO_CLASS]
    if len(marked) > 1:
        cause = f"its label is ambiguous, with a 1 under {listed([*map(repr, marked)])}"
        raise InputError(f"{cause}; keep one, or crop each sign")
    return marked[0] if marked else None


@lru_cache(maxsize=64)
def _flag(cell: str) -> float | None:
    return {"true": 1, "false": 0}.get(cell.lower(), number(cell))


def unused_columns(others: Sequence[str], label: str | None, box: BoxColumns | None) -> list[str]:
    """Remarks on those of the `others` that look like a label or a box."""
    others = [name for name in others if name and name not in (*_OWN, *(box.names if box else ()))]
    boxes = [name for name in others if _LIKE_A_BOX.search(heading(name))]
    boxes = [] if box or list(map(heading, boxes)) == ["y"] else boxes
    others = [name for name in others if name not in boxes]
    labels = [name for name in others if _LIKE_A_LABEL.match(heading(name))]
    if label is None:
        labels = labels or [name for name in others if _MAYBE_A_LABEL.search(heading(name))]
        labels = labels or others
    remarks = []
    if labels:
        used = f"the labels are from {label}" if label else "it gives no labels"
        remarks.append(f"{used}; to use {listed(labels)}, name that column label")
    if boxes:
        remarks.append(f"it gives no boxes; to use {listed(boxes)}, make them columns x1,y1,x2,y2")
    return remarks


def plain_header(rows: Sequence[Sequence[str]]) -> list[str]:
    """For a table that has none: the first of the usual ones that most of its rows fit."""
    widths = [max(n for n, cell in enumerate(row, 1) if cell) for row in rows]
    width = max(set(widths), key=lambda own: (own > 1, widths.count(own)))
    headers = [header for header in _HEADLESS if len(header) == width]
    fits = [sum(_fits(dict(zip(own, row, strict=False))) for row in rows) for own in headers]
    if 2 * max(fits, default=0) <= sum(own == width for own in widths):
        raise InputError(
            "the table has no header, and its columns are not plain; start it with a line that "
            "names them, such as path,label or path,x1,y1,x2,y2,label"
        )
    return headers[fits.index(max(fits))]


def _fits(row: dict[str, str]) -> bool:
    if not is_image_name(row.get("path", "")) or is_image_name(row.get("label", "")):
        return False
    if "x1" not in row:
        return "split" not in row or split_named(row["split"]) is not None
    cells = [row.get(name, "") for name in _CORNERS]
    cells += [row.get("width", cells[2]), row.get("height", cells[3])]
    if len(values := [value for value in map(number, cells) if value is not None]) < len(cells):
        return False
    x1, y1, x2, y2, width, height = values
    return x1 < x2 <= width + 1 and y1 < y2 <= height + 1
