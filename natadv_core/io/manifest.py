"""Manifests: tables with a row for each image, or for each sign in it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from natadv_core.data.sample import Record
from natadv_core.errors import InputError, require_fetched
from natadv_core.io import columns
from natadv_core.io.delimited import DELIMITERS, Row, heading, rows_of
from natadv_core.io.files import read_bytes, read_text
from natadv_core.io.folders import is_file, is_image_name
from natadv_core.io.image_places import locator
from natadv_core.io.json_tables import is_json_table, json_table

_TITLE_ROWS, _START = 20, 65_536  # lines, and bytes
_BOX = re.compile(r"\s((?:[\d.]+,){4}\d+)(?=\s|$)")  # Keras YOLO's, of which a line has several
_SPACED = re.compile(r"(.+?\.[A-Za-z]{3,4})\s+(.+)")  # as Caffe lists a path and its class


@dataclass(frozen=True)
class Manifest:
    """A table that has been read."""

    path: Path
    rows: list[tuple[int, Record]]
    """Each one's line number and record, whose `image` starts from the manifest's folder."""
    box: columns.BoxColumns | None = None
    faults: dict[int, InputError] = field(default_factory=dict)
    """Of rows that cannot be used, by line."""
    remarks: list[str] = field(default_factory=list)
    is_gtsdb: bool = False


def is_manifest(path: Path) -> bool:
    """By its suffix, or where that also stands for JSON records, by its start."""
    if (suffix := path.suffix.lower()) in (".txt", ".json", ".jsonl") and is_file(path):
        start = read_bytes(path, _START).lstrip(b"\xef\xbb\xbf \r\n\t")
        if suffix != ".txt" or start.startswith((b"{", b"[")):
            return is_json_table(start)
        return bool(start) and not start.startswith(b"\x89PNG")
    return suffix in (".csv", ".tsv")


def read_manifest(path: Path) -> Manifest:
    """Columns without a meaning here become fields, as text."""
    require_fetched(read_bytes(path, 64))
    text = read_text(path)
    is_json = path.suffix.lower() not in (".csv", ".tsv") and text.lstrip().startswith(("{", "["))
    given, cells = json_table(text) if is_json else _table(text)
    header = given or columns.plain_header([row for _, row in cells])
    is_gtsdb = not given and path.suffix.lower() == ".txt" and header[4:] == ["y2", "label"]
    remarks = [f"it has no header, and is read as {','.join(header)}"]
    remarks *= not given and not is_gtsdb and len(header) > 2
    rows = [(line, _record(header, row, line)) for line, row in cells]
    plain = [row for _, row in rows]
    image, label = _place_images(path, header, plain), columns.label_column(header)
    others = [name for name in header if name not in (image, label)]
    one_hot = [] if label else columns.one_hot_columns(others, plain)
    faults = {}
    for line, row in rows:
        try:
            if name := row.pop(label, None) if label else columns.one_hot_label(one_hot, row):
                row["label"] = name
        except InputError as error:
            faults[line] = error
        if "image" not in row:
            faults[line] = InputError("the row has no path; fill it in")
    box, others = columns.box_columns(others), [name for name in others if name not in one_hot]
    remarks += columns.unused_columns(others, "its columns of 0 and 1" if one_hot else label, box)
    return Manifest(path, rows, box, faults, [f"{path}: {own}" for own in remarks], is_gtsdb)


def _table(text: str) -> tuple[list[str], list[Row]]:
    """The header, if there is one, and the rows. Of the delimiters, the one that splits most."""
    lines = [(n, line.strip()) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
    if _BOX.search(text) and all(_is_frame_and_boxes(line) for _, line in lines):
        return ["path", "x1", "y1", "x2", "y2", "label"], [
            (number, [_BOX.sub("", line).strip(), *box.split(",")])
            for number, line in lines
            for box in _BOX.findall(line) or [""]
        ]
    starts = {own: start for own in DELIMITERS if (start := _start(text, own))}
    delimiter = max(starts, key=lambda own: len(starts[own][1][1]), default=None)
    if delimiter is None and lines and all(_SPACED.fullmatch(line) for _, line in lines):
        return [], [(number, _spaced(line)) for number, line in lines]
    if delimiter is None:
        raise InputError("the manifest has no path column; start it with the line path,label")
    is_header, (first, cells) = starts[delimiter]
    rows = [row for row in rows_of(text, delimiter) if row[0] >= first + is_header]
    if is_header:
        return cells, [(line, row) for line, row in rows if row != cells]  # joined files repeat it
    return [], [(line, row) for line, row in rows if not row[0].startswith("#")]


def _is_frame_and_boxes(line: str) -> bool:
    return is_image_name(path := _BOX.sub("", line).strip()) and not path.count(",")


def _start(text: str, delimiter: str) -> tuple[bool, Row] | None:
    """Past any title: whether the table has a header, and its first row."""
    before: Row | None = None
    for row in islice(rows_of(text, delimiter), _TITLE_ROWS):
        headings = set(map(heading, cells := row[1]))
        if any(map(is_image_name, cells)):
            above = before[1] if before else []
            titled = len(above) == len(cells) > 1 and all(above[1:]) and any(above[:2])
            return (True, before) if before and titled else (False, row)
        if headings.intersection(columns.PATHS) or (
            len(cells) > 1 and headings.intersection(columns.IDENTIFIERS)
        ):
            return True, row
        before = row
    return None


def _spaced(line: str) -> list[str]:
    path, rest = found.groups() if (found := _SPACED.fullmatch(line)) else (line, "")
    numbers = re.fullmatch(r"[\d\s.,-]+", rest) or len(re.findall(r"\b\d+\b", rest)) >= 4
    return [path, *(re.split(r"[\s,]+", rest) if numbers else [rest])]


def _record(header: list[str], cells: list[str], line: int) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise InputError(
            f"line {line} has more cells than the header; quote cells that hold commas"
        )
    pairs = zip(header, cells, strict=False)
    record = {"mask" if heading(k) == "mask" else k: cell for k, cell in pairs if k and cell}
    return record | {k: record[k].replace("\\", "/") for k in record.keys() & {"mask", "original"}}


def _place_images(path: Path, header: list[str], rows: list[dict[str, str]]) -> str:
    """Give each row its `image`, from the likeliest column whose files exist. That is returned."""
    known = [n for own in columns.PATHS + columns.IDENTIFIERS for n in header if heading(n) == own]
    others = [n for n in header if heading(n) not in ("mask", "original") and n not in known]
    others = [n for n in others if any(is_image_name(row.get(n, "")) for row in rows[:5])]
    candidates = sorted(known + others, key=lambda name: heading(name) in columns.IDENTIFIERS)
    if not candidates:
        raise InputError("the manifest has no path column; start it with the line path,label")
    if Counter(map(heading, header))[heading(candidates[0])] > 1:
        raise InputError("the manifest has two path columns; rename one")
    cells = {n: [row[n].replace("\\", "/") for row in rows if n in row] for n in candidates}
    found = ((name, place) for name in candidates if (place := locator(path, cells[name])))
    column, place = next(found, (candidates[0], None))
    if place is None and heading(column) in columns.IDENTIFIERS:
        raise InputError(
            f"no images are named after its column {column}; if it lists images, put it beside "
            "them or give it a column path"
        )
    for row in rows:
        name, _ = row.pop(column, None), row.pop("image", None)
        row |= {"image": (place or str)(name.replace("\\", "/"))} if name else {}
    return column
