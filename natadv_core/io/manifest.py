"""CSV manifests: `path` and `label` columns, or the names that GTSRB gives them."""

import csv
import io
from itertools import islice
from pathlib import Path

from natadv_core.data.sample import Record
from natadv_core.errors import InputError
from natadv_core.io.files import read_text

SUFFIXES = (".csv", ".tsv")
_COLUMNS = {
    "image": ("path", "filename", "file"),
    "label": ("label", "classid", "annotation tag", "class"),
    "mask": ("mask",),
}
_TITLE_ROWS = 20


def read_manifest(path: Path) -> list[tuple[int, Record]]:
    """Each row's line number and record. Other columns become fields, as text."""
    text = read_text(path)
    try:
        for delimiter in ",;\t":
            reader = csv.reader(
                io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
            )
            for row in islice(reader, _TITLE_ROWS):
                if "image" in (names := _field_names(row)):
                    _require_distinct(names)
                    rows = (
                        (reader.line_num, _record(names, cells, reader.line_num))
                        for cells in reader
                    )
                    return [(line, record) for line, record in rows if record]
    except csv.Error as error:
        raise InputError(f"not a CSV file ({error}); save it as CSV in UTF-8") from error
    raise InputError("the manifest has no path column; start it with the line path,label")


def _field_names(header: list[str]) -> list[str]:
    names = [cell.strip() for cell in header]
    folded = [name.casefold() for name in names]
    for field, spellings in _COLUMNS.items():
        if spelling := next((s for s in spellings if s in folded), None):
            names = [field if f == spelling else n for n, f in zip(names, folded, strict=True)]
    return names


def _require_distinct(names: list[str]) -> None:
    for field, spellings in _COLUMNS.items():
        if names.count(field) > 1:
            raise InputError(f"the manifest has two {spellings[0]} columns; rename one")


def _record(names: list[str], cells: list[str], line: int) -> Record:
    if "".join(cells[len(names) :]).strip():
        raise InputError(
            f"line {line} has more cells than the header; quote cells that hold commas"
        )
    pairs = zip(names, map(str.strip, cells), strict=False)
    record = {name: cell for name, cell in pairs if name and cell}
    for field in record.keys() & {"image", "mask", "original"}:
        record[field] = record[field].replace("\\", "/")
    return record
