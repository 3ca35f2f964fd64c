"""The CSV files that a review page saves. docs/review.md describes the format."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from natadv_core.data.sample import Sample
from natadv_core.errors import InputError, naming
from natadv_core.io.files import read_bytes

type Question = Literal["readable", "naturalness"]

FORMAT = 1
SCALES: dict[Question, dict[str, int]] = {
    "readable": {"no": 0, "yes": 1},
    "naturalness": {str(rating): rating for rating in range(1, 6)},
}
"""For each question, the value of each answer that its column may hold."""

_FINGERPRINT = re.compile(r"px-[0-9a-f]{16}(_[-+.e\d]+){0,4}")
_TITLE_ROWS = 20


@dataclass(frozen=True)
class Answer:
    """What one reviewer said of one image."""

    reviewer: str
    fingerprint: str
    question: Question
    value: int
    kind: str
    """The image's perturbation, or `real`, or `clean`."""
    sign: str
    """What the images of one physical sign share."""
    step: int
    """It grows with each answer that the reviewer gives, so that a correction can be told."""


def review_fingerprint(sample: Sample) -> str:
    """What answers go by: the pixels and, in a frame, the sign's box.

    The prefix keeps a spreadsheet from taking it for a number, and rounding it.
    """
    box = sample.box if sample.window else None
    return f"px-{sample.digest}" + "".join(f"_{edge:g}" for edge in box or ())


def unreadable_fingerprints(paths: Iterable[Path]) -> set[str]:
    """The images that most of their reviewers could not read. In a tie, an image is readable."""
    lead = Counter[str]()
    for answer in read_answers(paths, "readable"):
        lead[answer.fingerprint] += 1 if answer.value else -1
    return {fingerprint for fingerprint, votes in lead.items() if votes < 0}


def read_answers(paths: Iterable[Path], required: Question | None = None) -> list[Answer]:
    """Each reviewer's last answer on each image, however many of their files are given."""
    latest = dict[tuple[str, str, Question], Answer]()
    for path in paths:
        # A spreadsheet may save names in any code page, but the columns read here are ASCII.
        text = read_bytes(path).decode("utf-8-sig", errors="replace")
        with naming(path):
            answers = list(_answers(text, str(path.resolve())))
            if not answers:
                raise InputError("it holds no answers; answer on the page, and save again")
            if required and all(answer.question != required for answer in answers):
                raise InputError(f"it has no answers under {required}; give another page's file")
            for new in answers:
                old = latest.setdefault(key := (new.reviewer, new.fingerprint, new.question), new)
                if new.step == old.step and new.value != old.value:
                    raise InputError(
                        f"one reviewer has two answers on {new.fingerprint}; leave one out"
                    )
                latest[key] = max(old, new, key=lambda answer: answer.step)
    return [answer for answer in latest.values() if required in (None, answer.question)]


def _answers(text: str, file: str) -> Iterator[Answer]:
    """Rows that name no reviewer are those of one person, whom `file` stands for."""
    for line, row in _rows(text):
        with naming(f"line {line}"):
            if not _FINGERPRINT.fullmatch(fingerprint := row.get("fingerprint", "")):
                raise InputError(f"{fingerprint!r} is no fingerprint; restore it, or drop the row")
            if _number(row, "format") > FORMAT:
                raise InputError("it is in a newer format; upgrade natadv")
            step = _number(row, "step")
            for question in (question for question in SCALES if row.get(question)):
                if (value := SCALES[question].get(_plain(row[question]))) is None:
                    allowed = ", ".join(SCALES[question])
                    raise InputError(f"{question} is {row[question]!r}; write one of {allowed}")
                kind, sign = row.get("kind") or "unknown", row.get("sign") or fingerprint
                reviewer = row.get("reviewer") or file
                yield Answer(reviewer, fingerprint, question, value, kind, sign, step)


def _number(row: dict[str, str], column: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", cell := _plain(row.get(column) or "0")):
        raise InputError(f"{column} is {cell!r}; write it as a plain whole number")
    return int(cell)


def _plain(cell: str) -> str:
    """A whole number without the zero decimals that a spreadsheet may add."""
    return re.sub(r"([.,]0{1,2}|([.,]0+)?e\+?0+)$", "", cell)


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row under the header that is not empty, in lower case, with its line number."""
    if "\0" in text:
        raise InputError("it is a workbook or UTF-16 text; save it as CSV in UTF-8")
    try:
        for delimiter in ",;\t":
            reader = csv.reader(
                io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
            )
            rows = map(_cells, reader)
            if names := next((r for r in islice(rows, _TITLE_ROWS) if "fingerprint" in r), None):
                if twice := [name for name in ("fingerprint", *SCALES) if names.count(name) > 1]:
                    raise InputError(f"it has two {twice[0]} columns; rename one")
                for cells in filter(any, rows):
                    if "fingerprint" in cells and not any(map(_FINGERPRINT.fullmatch, cells)):
                        names = cells  # files were joined, each with its header
                    else:
                        yield reader.line_num, dict(zip(names, cells, strict=False))
                return
    except csv.Error as error:
        raise InputError(f"not a CSV file ({error}); save it as CSV in UTF-8") from error
    raise InputError("it has no fingerprint column; give the CSV that a review page saved")


def _cells(row: list[str]) -> list[str]:
    """Where Excel expects semicolons, it takes a whole line for one cell, and saves it quoted."""
    if row and ",px-" in row[0]:
        row = next(csv.reader(row[:1]))
    return [cell.removeprefix("\ufeff").strip().lower() for cell in row]
