"""Where a check's report goes: stdout or the terminal, and the files that were asked for."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natadv_cli import console
from natadv_cli.options import TableOutput
from natadv_core.errors import InputError
from natadv_core.files import reading, require_writable, write_file
from natadv_core.text import printable

if TYPE_CHECKING:
    from natadv_core.campaigns.gallery import Exhibit
    from natadv_core.campaigns.report import Report


@dataclass(frozen=True)
class CheckOutputs:
    table: TableOutput
    junit: Annotated[Path | None, Option(help="Write JUnit XML, a test case per rule.")] = None
    markdown: Annotated[Path | None, Option(help="Write Markdown, for a job's summary.")] = None
    html: Annotated[Path | None, Option(help="Write one offline page, with a gallery.")] = None
    out: Annotated[
        Path | None,
        Option("--out", "-o", help="Keep results here as they finish, and resume from them."),
    ] = None

    def require_usable(self, inputs: Iterable[Path]) -> None:
        """A report replaces an earlier report, but never an image, a model or an input."""
        if self.table.csv and self.table.json:
            raise InputError("choose one of --csv and --json")
        taken = {path.resolve() for path in inputs}
        for path in filter(None, (self.junit, self.markdown, self.html, self._saved)):
            require_writable(path, force=True)
            if path.resolve() in taken or (path.is_file() and _is_binary(path)):
                raise InputError(f"{path} is no report, or is already in use; choose another file")
            taken.add(path.resolve())

    @property
    def _saved(self) -> Path | None:
        return self.out and self.out / "report.json"

    def write(self, report: "Report", exhibits: Iterable["Exhibit"]) -> None:
        """Files come first: a closed pipe must not lose them."""
        import msgspec

        from natadv_core.reports.junit import to_junit
        from natadv_core.reports.markdown import to_markdown
        from natadv_core.streams.records import dumps

        line = dumps(msgspec.to_builtins(report))
        if self._saved:
            write_file(self._saved, line, force=True)
        for path, render in ((self.junit, to_junit), (self.markdown, to_markdown)):
            if path:
                write_file(path, render(report), force=True)
        if self.html:
            from natadv_core.reports.page import to_html

            write_file(self.html, to_html(report, exhibits), force=True)
        if self.table.csv:
            _write_csv(report, self.table)
        elif console.stdout_is_terminal() and not self.table.json:
            _show(report)
        else:
            console.emit(line)


def _is_binary(path: Path) -> bool:
    with reading(path) as file:
        return any(byte < 9 or 13 < byte < 32 for byte in file.read(4096))


def _write_csv(report: "Report", table: TableOutput) -> None:
    from natadv_cli.record_writers import record_writer

    writer = record_writer(table, {})
    for model in report.models:
        rates = [("none", None, "clean", model.clean)]
        cases = [
            (t.attack, t.strength, c, getattr(t, c))
            for t in model.tests
            for c in ("typical", "worst", "unaware")
            if getattr(t, c)
        ]
        for attack, strength, case, rate in (*rates, *cases):
            row = {"model": model.name, "attack": attack, "strength": strength, "case": case}
            counts = {"correct": rate.correct, "total": rate.total, "accuracy": rate.accuracy}
            writer.write(row | counts | dict(zip(("low", "high"), rate.interval, strict=True)))


def _show(report: "Report") -> None:
    """The verdict comes last, where the eye is when the command ends."""
    from natadv_cli.record_writers import show_table
    from natadv_core.reports import tables

    sections = (tables.accuracy_tables, tables.transfer_tables, tables.detail_tables)
    console.emit(f"{printable(tables.scope(report))}\n".encode())
    for section in (*sections, tables.verdict_tables):
        for table in section(report):
            console.emit(f"\n{printable(table.title)}\n".encode())
            show_table(table.headings, table.rows)
    console.emit(f"\n{tables.headline(report)}\n".encode())
