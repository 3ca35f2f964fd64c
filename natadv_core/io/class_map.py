"""A class map: from the data's class names to the model's."""

import csv
import json
from pathlib import Path

from natadv_core.errors import InputError
from natadv_core.io.files import read_text

_HEADINGS = {"from", "data", "source", "label", "name"}


def read_class_map(path: Path) -> dict[str, str | None]:
    """A JSON or YAML map, or a table of two columns. A class that maps to nothing is left out."""
    import yaml

    text, advice = read_text(path), "write one pair a line, as `stop: stop sign`"
    try:
        if path.suffix.lower() in (".csv", ".tsv"):
            delimiter = max(",;\t", key=text.count)
            table = csv.reader(text.splitlines(), delimiter=delimiter, skipinitialspace=True)
            rows = [row[:2] for row in table if any(row)]
            first, second = (cell.strip().lower() in _HEADINGS for cell in rows[0])
            rows = [row[::-1] for row in rows] if second and not first else rows
            content = dict(rows[first or second :])
        else:
            content = (
                json.loads(text)
                if path.suffix.lower() == ".json"
                else yaml.load(text, yaml.BaseLoader)
            )
        pairs = {str(k).strip(): "" if v is None else str(v).strip() for k, v in content.items()}
    except (yaml.YAMLError, csv.Error, ValueError, LookupError, AttributeError) as error:
        raise InputError(f"{path} is no class map; {advice}") from error
    if not any(pairs.values()):
        raise InputError(f"{path} maps no class; {advice}")
    return {name: None if to in ("", "null", "~") else to for name, to in pairs.items()}
