"""Markdown, for a job's summary."""

import re

from natadv_core.campaigns.report import Report
from natadv_core.reports.tables import all_tables, headline, scope
from natadv_core.text import printable

# Markup, and what GitHub and GitLab would turn into links, mentions, emoji or formulas.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|&~#!$@:{}]|(?<=www)\.", re.IGNORECASE)


def to_markdown(report: Report) -> bytes:
    lines = [f"## natadv check. {headline(report)}", "", f"Of {_text(scope(report))}."]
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
