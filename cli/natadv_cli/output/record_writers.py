"""Where measuring tools put their records: JSON Lines, CSV, or a table on a terminal."""

import csv
import io
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from natadv_cli.batch import Writer
from natadv_cli.options.common import TableOutput
from natadv_cli.output import console
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import InputError
from natadv_core.io import records
from natadv_core.text import inert, printable


class RecordWriter(Writer[Record]):
    """JSON Lines."""

    tabular = False
    """Whether it can show only flat rows."""

    def encode(self, sample: Sample) -> Record:
        return records.stamped(sample)

    def write(self, encoded: Record) -> None:
        console.emit(records.dumps(encoded))


def record_writer(
    output: TableOutput, shown: Mapping[str, str], always: Sequence[str] = ()
) -> RecordWriter:
    """`shown` maps a terminal table's headings to dotted fields. CSV has `always` besides."""
    if output.csv and output.json:
        raise InputError("choose one of --csv and --json")
    if output.csv:
        return _Csv([*shown.values(), *always])
    return _Table(shown) if console.stdout_is_terminal() and not output.json else RecordWriter()


def _flatten(record: Record, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= {} if key == records.STAMP else _flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


class _Csv(RecordWriter):
    """Rows stream, so the columns are the tool's own and those of the first record."""

    tabular = True

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns, self._started = list(columns), False

    def write(self, encoded: Record) -> None:
        row = _flatten(encoded)
        if not self._started:
            plain = [key for key, value in row.items() if not isinstance(value, list)]
            self._columns, self._started = list(dict.fromkeys(self._columns + plain)), True
            self._emit(self._columns)
        self._emit([row.get(column) for column in self._columns])

    def _emit(self, values: Sequence[Any]) -> None:
        line = io.StringIO()
        csv.writer(line).writerow(map(_cell, values))
        console.emit(line.getvalue().removesuffix("\r\n").encode(errors="backslashreplace") + b"\n")


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return inert(value)
    return "" if value is None else json.dumps(value)


class _Table(RecordWriter):
    tabular = True

    def __init__(self, shown: Mapping[str, str]) -> None:
        self._shown = shown
        self._rows: list[dict[str, str]] = []

    def write(self, encoded: Record) -> None:
        row = _flatten(encoded)
        self._rows.append({title: _display(row.get(key)) for title, key in self._shown.items()})

    def close(self) -> None:
        if titles := [title for title in self._shown if any(row[title] for row in self._rows)]:
            show_table(titles, [[row[title] for title in titles] for row in self._rows])


def show_table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(Text(printable(title)), overflow="fold") for title in titles)
    table = Table(*columns, box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    screen = Console(force_terminal=True)
    with screen.capture() as capture:
        screen.print(table, end="")
    console.emit(capture.get().encode())


def _display(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.{1 if abs(value) >= 100 else 4 if 0 < abs(value) < 0.1 else 3}f}"
    if isinstance(value, list):
        return ", ".join(map(_display, value))
    return "" if value is None else str(value)


class TotalsWriter(RecordWriter):
    """One record in place of all. A table has a row for each of its `classes`, then the total."""

    def __init__(
        self, writer: RecordWriter, total: Callable[[list[Record]], Record | None]
    ) -> None:
        self._writer, self._total, self._records = writer, total, list[Record]()

    def write(self, encoded: Record) -> None:
        self._records.append({key: value for key, value in encoded.items() if key != "detections"})

    def close(self) -> None:
        if totals := self._total(self._records):
            rows = [*totals["classes"], totals | {"label": "all classes"}]
            for row in rows if self._writer.tabular else [totals]:
                self._writer.write(row)
        elif not console.rejections:
            raise InputError("--summary needs signs with labels; give an annotated data set")
        self._writer.close()
