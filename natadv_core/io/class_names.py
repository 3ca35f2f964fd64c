"""A model's class names in output order, from a list, a table or a map."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from natadv_core.errors import InputError, naming
from natadv_core.io.delimited import DELIMITERS, heading, rows_of
from natadv_core.io.files import read_text

# Both as `heading` spells them, the likeliest first.
KEYS = (
    *("labels", "id2label", "names", "labelnames", "classnames", "classes", "classlabels"),
    *("categories", "idxtoclass", "classtoidx", "classindices", "label2id", "labelmap"),
)
"""Under which a configuration holds the names."""
_NAMES = (
    *("displayname", "classname", "signname", "labelname", "name", "categoryname", "label"),
    *("class", "category", "sign", "folder", "meaning", "description", *KEYS),
)
_INDICES = ("index", "idx", "classindex", "output", "id", "classid", "labelid", "categoryid")
_WHOLE = re.compile(r"([0-9]{1,9})(\.0*)?")
_JOINT = r"(?:\s*[:,;=|]\s*|\s+-\s+|\.?\s+)"
_NUMBERED = (re.compile(rf"([0-9]+){_JOINT}(.+)"), re.compile(rf"(.+?){_JOINT}([0-9]+)"))
_ADVICE = "list one name a line, or give a table of index and name"


def read_class_names(path: Path) -> list[str]:
    text, suffix = read_text(path), path.suffix.lower()
    if not text.strip():
        raise InputError(f"{path} is empty; list one class name a line")
    with naming(path):
        if suffix in (".csv", ".tsv"):
            return _from_table(text)
        if suffix in (".json", ".yaml", ".yml"):
            return names_in(parsed(text, suffix))
        return names_in_text(text)


def parsed(text: str, suffix: str) -> Any:
    """JSON or YAML, by its file's suffix. YAML's values stay text: a class may be called "no"."""
    if suffix == ".json":
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"it is not valid JSON ({error}); mend it") from error
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise InputError(f"it is not valid YAML ({reason[:200]}); mend it") from error


def names_in_text(text: str) -> list[str]:
    """A name a line, with or without its index; names with commas between; or a printed list."""
    if text.lstrip().startswith(("[", "{")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return names_in(ast.literal_eval(text.strip()))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) == 1 or (lines and _is_header(re.split(f"[{DELIMITERS}]", lines[0]))):
        return _from_table(text)
    for pattern in _NUMBERED:
        pairs = [found.groups() for line in lines if (found := pattern.fullmatch(line))]
        if len(pairs) == len(lines) > 0:
            columns = [[cell.strip("\"'") for cell in own] for own in zip(*pairs, strict=True)]
            numbers, names = columns if pattern is _NUMBERED[0] else columns[::-1]
            # "class 0" and "class 1" are whole names, and so are "30 zone" and "50 zone".
            if _places(numbers) and len(set(names)) > 1:
                return _from_columns([numbers, names], [])
    return lines


def names_in(content: Any) -> list[str]:
    """From parsed JSON or YAML: a list, a map in either direction, or a file that holds one."""
    if isinstance(content, dict):
        keyed = {heading(str(key)): value for key, value in content.items()}
        if inner := next((keyed[k] for k in KEYS if isinstance(keyed.get(k), dict | list)), None):
            return names_in(inner)
        # ImageNet's index has an identifier before each name.
        values = [v[-1] if isinstance(v, list) and v else v for v in content.values()]
        if content and all(isinstance(value, str | int) for value in values):
            columns = [list(map(str, content)), list(map(str, values))]
            if any(all(map(_WHOLE.fullmatch, column)) for column in columns):
                return _from_columns(columns, [])
    elif isinstance(content, list | tuple) and content:
        if all(isinstance(name, str | int) for name in content):
            return [str(name) for name in content]
        if all(isinstance(entry, dict) for entry in content):
            columns = [[str(entry.get(key, "")) for entry in content] for key in content[0]]
            return _from_columns(columns, list(content[0]))
    raise InputError("it holds no class names; give a list of them, or a map from index to name")


def _from_table(text: str) -> list[str]:
    def filled(delimiter: str) -> list[list[str]]:
        return [cells for _, cells in rows_of(text, delimiter)]

    tables = [filled(delimiter) for delimiter in DELIMITERS[::-1]]  # names often hold commas
    rows = max(tables, key=lambda table: sum(len(row) > 1 for row in table))
    if len(rows) == 1:
        return [cell for cell in rows[0] if cell]
    widths = [sum(map(bool, row)) for row in rows]
    if 2 * sum(width > 1 for width in widths) > len(rows):  # then lone cells above are a title
        rows = rows[next(n for n, width in enumerate(widths) if width > 1) :]
    if not rows:
        raise InputError(f"it holds no class names; {_ADVICE}")
    columns = [[row[n] if n < len(row) else "" for row in rows] for n in range(len(rows[0]))]
    numbered = any(not _WHOLE.fullmatch(c[0]) and c[0] and _places(c[1:]) for c in columns)
    header = rows[0] if numbered or _is_header(rows[0]) else []
    if longer := next((row for row in rows if any(row[len(columns) :])), None):
        raise InputError(f"the row {','.join(longer)!r} has too many cells; quote its name")
    return _from_columns([column[bool(header) :] for column in columns], header)


def _is_header(cells: Sequence[str]) -> bool:
    return not any(map(_WHOLE.fullmatch, cells)) and any(
        heading(cell) in _NAMES + _INDICES for cell in cells
    )


def _from_columns(columns: list[list[str]], header: Sequence[str]) -> list[str]:
    """One column has the names. Another may give each name's index."""
    titles = [heading(title) for title in header] or [""] * len(columns)

    def rank(known: Sequence[str], column: int) -> int:
        return known.index(titles[column]) if titles[column] in known else len(known)

    usable = [n for n, column in enumerate(columns) if any(column)]
    numbers = [n for n in usable if all(map(_WHOLE.fullmatch, columns[n]))]
    if len(usable) < 2 or not numbers:
        indices = []
    elif not (indices := [n for n in numbers if _places(columns[n])]):
        raise InputError(
            f"its indices do not run from 0 to {len(columns[0]) - 1}; give each output one row"
        )
    readings = []
    for index in sorted(indices, key=lambda n: rank(_INDICES, n)) or [-1]:
        others = [n for n in usable if n != index]
        if not others:
            raise InputError(f"it holds no class names; {_ADVICE}")
        names = columns[min(others, key=lambda n: (n in numbers, rank(_NAMES, n)))]
        places = _places(columns[index]) if indices else None
        readings.append([names[row] for row in places] if places else names)
    if not all(readings[0]):
        raise InputError(f"class {readings[0].index('')} has no name; fill it in")
    # A map between numbers reads in either direction. Folders sorted as text tell which is meant.
    return next((names for names in readings if names == sorted(names)), readings[0])


def _places(cells: Sequence[str]) -> list[int] | None:
    """The row of each index. None unless the cells count from 0 or from 1 without a gap."""
    numbers = [int(found[1]) for cell in cells if (found := _WHOLE.fullmatch(cell))]
    if sorted(numbers) not in [list(range(start, start + len(cells))) for start in (0, 1)]:
        return None
    return sorted(range(len(numbers)), key=numbers.__getitem__)
