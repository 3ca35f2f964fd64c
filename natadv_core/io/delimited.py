"""Tables in text, as spreadsheets and scripts write them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress

from natadv_core.errors import InputError

type Row = tuple[int, list[str]]
"""A line number, and that line's cells."""

DELIMITERS = ",;\t|"
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def rows_of(text: str, delimiter: str) -> Iterator[Row]:
    """Without empty rows, or the spaces around a cell."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"not a CSV file ({error}); save it as CSV in UTF-8") from error


def number(cell: str) -> float | None:
    """With a decimal point or comma. None for other text, and for 1,234, which may be either."""
    cell = unicodedata.normalize("NFKC", cell)
    with suppress(ValueError):
        value = float(cell if _THOUSANDS.fullmatch(cell) else cell.replace(",", "."))
        return value if math.isfinite(value) else None
    return None


def heading(cell: str) -> str:
    """One spelling for `Class ID`, `class_id` and `ClassId`."""
    return re.sub(r"[\W_]", "", cell).casefold()
