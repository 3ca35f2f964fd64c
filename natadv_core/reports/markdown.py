"""Markdown, for a job's summary."""

import re

from natadv_core.check.report import Report
from natadv_core.reports.advice import Advice
from natadv_core.reports.tables import all_tables, caveats, headline, real_world_lines, scope
from natadv_core.text import printable

# Markup, and what GitHub and GitLab would turn into links, mentions, emoji or formulas.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|&~#!$@:{}]|(?<=www)\.", re.IGNORECASE)


def to_markdown(report: Report, advice: list[Advice]) -> bytes:
    lines = [f"## natadv check. {headline(report)}", ""]
    lines += [f"{_text(line)}\n" for line in (*caveats(report), *real_world_lines(report))]
    lines += [f"Of {_text(scope(report))}.", *["", "### What matters most"] * bool(advice)]
    for item in advice:  # an indented block is code, in which no character is markup
        lines += ["", f"{_text(item.finding)}. {item.remedy}:", "", f"    {item.command}"]
    for table in all_tables(report):
        lines += ["", f"### {_text(table.title)}", "", *[table.note, ""] * bool(table.note)]
        lines += [
            _row(table.headings),
            "|" + " --- |" * len(table.headings),
            *map(_row, table.rows),
        ]
    return "\n".join([*lines, ""]).encode()


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _text(text: str) -> str:
    return _ACTIVE.sub(lambda match: f"&#{ord(match[0])};", printable(text))
