"""A class map: from the data's class names to the model's."""

from pathlib import Path

from natadv_core.errors import InputError, naming
from natadv_core.io.class_names import parsed
from natadv_core.io.delimited import DELIMITERS, heading, rows_of
from natadv_core.io.files import read_text

_HEADINGS = {"from", "data", "source", "label", "name"}
_TITLE_ROWS = 10


def read_class_map(path: Path) -> dict[str, str | None]:
    """A JSON or YAML map, or a table of two columns. A class that maps to nothing is left out."""
    text, suffix = read_text(path), path.suffix.lower()
    with naming(path):
        content = _from_table(text) if suffix in (".csv", ".tsv") else parsed(text, suffix)
    advice = "write one pair a line, as `stop: stop sign`, or in CSV `stop,stop sign`"
    if not isinstance(content, dict):
        raise InputError(f"{path} is no class map; {advice}")
    pairs = {str(k).strip(): "" if v is None else str(v).strip() for k, v in content.items()}
    if not any(pairs.values()):
        raise InputError(f"{path} maps no class; {advice}")
    return {name: None if to in ("", "null", "~") else to for name, to in pairs.items()}


def _from_table(text: str) -> dict[str, str]:
    """A header tells which column has the data's names, and ends any title above it."""
    rows = [(*cells, "")[:2] for _, cells in rows_of(text, max(DELIMITERS, key=text.count))]
    for place, row in enumerate(rows[:_TITLE_ROWS], 1):
        first, second = (heading(cell) in _HEADINGS for cell in row)
        if all(row) and (first or second):
            return {own[not first]: own[first] for own in rows[place:] if own != row}
    return {row[0]: row[1] for row in rows}
