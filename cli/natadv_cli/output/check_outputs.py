"""Where a check's report goes: stdout or the terminal, and the files that were asked for."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natadv_cli.options.common import TableOutput
from natadv_cli.output import console
from natadv_core.errors import InputError
from natadv_core.io.files import read_bytes, require_writable, write_file
from natadv_core.text import printable

if TYPE_CHECKING:
    from natadv_core.check.gallery import Gallery
    from natadv_core.check.report import Rate, Report, Test
    from natadv_core.reports.advice import Advice, Commands

# How each kind of natadv's own reports starts, in every release.
_STARTS = {
    "junit": rb'<\?xml[^>]*>\s*<testsuites[^>]*>\s*<testsuite [^>]*name="natadv check"',
    "markdown": rb"## natadv check\. ",
    "html": rb"(?s)<!doctype html>.*<title>natadv check\. ",
}


@dataclass(frozen=True)
class CheckOutputs:
    """The options that say where a check's results go."""

    table: TableOutput
    junit: Annotated[Path | None, Option(help="Write JUnit XML, a test case per rule.")] = None
    markdown: Annotated[Path | None, Option(help="Write Markdown, for a job's summary.")] = None
    html: Annotated[Path | None, Option(help="Write one offline page, with a gallery.")] = None
    failures: Annotated[
        Path | None, Option(help="Write every failing image to this folder, with its record.")
    ] = None
    save_baseline: Annotated[
        Path | None, Option(help="Write the JSON here, and compare with no baseline.")
    ] = None
    out: Annotated[
        Path | None,
        Option("--out", "-o", help="Keep results here as they finish, and resume from them."),
    ] = None
    force: Annotated[
        bool, Option("--force", help="Let a report replace a file that is no earlier report.")
    ] = False

    def require_usable(self, inputs: Iterable[Path]) -> None:
        """A report replaces an empty file or an earlier report, and never an input."""
        from natadv_core.io.folders import IMAGE_SUFFIXES

        if self.table.csv and self.table.json:
            raise InputError("choose one of --csv and --json")
        taken = {path.resolve() for path in inputs}
        files = [(kind, getattr(self, kind)) for kind in _STARTS]
        for kind, path in [*files, ("json", self._saved), ("json", self.save_baseline)]:
            if path is None:
                continue
            require_writable(path, force=True)
            if path.resolve() in taken or path.suffix.lower() in IMAGE_SUFFIXES | {".onnx"}:
                raise InputError(f"{path} is no report, or is already in use; choose another file")
            if path.exists() and not (self.force or _is_replaceable(path, kind)):
                raise InputError(
                    f"{path} exists and is no earlier report of this kind; choose another file, "
                    "or pass --force"
                )
            taken.add(path.resolve())

    def writing_time(self, allowed: float) -> float:
        """How many of the `allowed` seconds to keep back for the reports."""
        return min(allowed / 4, 1.5 + 4 * bool(self.html) + allowed / 100)

    @property
    def _saved(self) -> Path | None:
        return self.out and self.out / "report.json"

    def write(self, report: Report, gallery: Gallery, commands: Commands) -> None:
        """Files come first: a closed pipe must not lose them."""
        import msgspec

        from natadv_core.io.records import dumps
        from natadv_core.reports.advice import advice
        from natadv_core.reports.junit import to_junit
        from natadv_core.reports.markdown import to_markdown

        line, tips = (
            dumps(msgspec.to_builtins(report)),
            advice(report, gallery.exhibits(), commands),
        )
        whole = report.verdict != "error" and not report.stopped
        for path in (self._saved, self.save_baseline if whole else None):
            if path:
                write_file(path, line, force=True)
        if self.junit:
            write_file(self.junit, to_junit(report), force=True)
        if self.markdown:
            write_file(self.markdown, to_markdown(report, tips), force=True)
        if self.html:
            from natadv_core.reports.page import to_html

            write_file(self.html, to_html(report, gallery, tips, commands), force=True)
        if console.stdout_is_terminal() and not (self.table.json or self.table.csv):
            _show(report, tips)
            return
        _log(report)
        if self.table.csv:
            _write_csv(report, self.table)
        else:
            console.emit(line)


def _is_replaceable(path: Path, kind: str) -> bool:
    from natadv_core.check.report_file import read_report

    if not (start := read_bytes(path, 4096).lstrip()) and path.stat().st_size < 4096:
        return True
    if kind in _STARTS:
        return bool(re.match(_STARTS[kind], start))
    with suppress(InputError):
        return bool(read_report(path))
    return False


def _log(report: Report) -> None:
    """Where stdout is data, a CI log still has to say what was tested, and why it failed."""
    from natadv_core.reports import tables

    for line in (*tables.caveats(report), *tables.real_world_lines(report)):
        console.say(f"natadv: {line}")
    for name in report.unmasked:
        console.say(f"natadv: {name}: no sign found, so it counts as misread under a mask")
    for rule in (rule for rule in report.rules if rule.failed):
        console.say(f"natadv: failed: {rule.model}: {rule.name}: {rule.message}")
    console.say(f"natadv: {tables.headline(report)}")


def _write_csv(report: Report, table: TableOutput) -> None:
    from natadv_cli.output.record_writers import record_writer

    writer = record_writer(table, {})
    for model in report.models:
        rows: list[tuple[str, Rate, Test | None]] = [("clean", model.clean, None)]
        for test in model.tests:
            cases = {"typical": test.typical, "worst": test.worst, "unaware": test.unaware}
            rows += [(case, rate, test) for case, rate in cases.items() if rate]
        for case, rate, own in rows:
            drawn = own if case == "typical" else None
            writer.write(
                {
                    "model": model.name,
                    "attack": own.attack if own else "none",
                    "strength": own and own.strength,
                    "case": case,
                    "correct": rate.correct,
                    "total": rate.total,
                    "accuracy": rate.accuracy,
                    "low": rate.interval[0],
                    "high": rate.interval[1],
                    "applied": drawn and drawn.applied,
                    "illegible": drawn and drawn.illegible,
                    "budget": own.method.budget if own and not drawn else None,
                    "doubtful": rate.doubtful,
                }
            )


def _show(report: Report, advice: list[Advice]) -> None:
    """The verdict comes last, where the eye is when the command ends."""
    from natadv_cli.output.record_writers import show_table
    from natadv_core.reports import tables

    def write(*lines: str) -> None:
        console.emit("".join(f"{printable(line)}\n" for line in lines).encode())

    write(*tables.caveats(report), tables.scope(report))
    sections = (tables.accuracy_tables, tables.transfer_tables, tables.detail_tables)
    for section in (*sections, tables.verdict_tables):
        for table in section(report):
            write("", table.title)
            show_table(table.headings, table.rows)
    for number, item in enumerate(advice, 1):
        write("", f"{number}. {item.finding}. {item.remedy}:", f"   {item.command}")
    write("", *tables.real_world_lines(report), tables.headline(report))
