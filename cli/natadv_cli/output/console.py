"""The process's two outputs: data on stdout, and words for people on stderr."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from natadv_cli.output.rejections import Rejections
from natadv_core.errors import RunError
from natadv_core.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn

rejections = 0
"""How many inputs were named as bad. Any at all makes the exit code 2."""

rule_failed = False
"""Set by check. It makes the exit code 1."""

_data = 1
_held: Rejections | None = None
_KEYWORD = re.compile(r"`([a-z_]+)=([\w.-]*)`")


def reserve_stdout() -> None:
    """Keep the real stdout for data, and send whatever libraries print to stderr."""
    global _data
    if sys.stderr is None:  # it was closed, and its descriptor must not be given to the data
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    _data = os.dup(1)
    os.dup2(2, 1)
    if sys.platform == "win32":
        import msvcrt

        msvcrt.setmode(_data, os.O_BINARY)


def emit(data: bytes) -> None:
    """Write to stdout, unbuffered, so that the next command in a pipe can start."""
    view = memoryview(data)
    try:
        while view:
            view = view[os.write(_data, view) :]
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RunError(f"cannot write to stdout: {error.strerror}") from error


def stdout_is_terminal() -> bool:
    return os.isatty(_data)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def with_flags(message: object) -> str:
    """The core names options as keywords. Here they are flags."""
    return _KEYWORD.sub(lambda m: f"--{m[1].replace('_', '-')} {m[2]}".rstrip(), str(message))


def remark(message: str) -> None:
    """Say something only if a person is watching."""
    if os.isatty(2):
        say(message)


def reject(name: str, error: Exception) -> None:
    global rejections
    rejections += 1
    if _held is None:
        say(f"natadv: {name}: {with_flags(error)}")
    else:
        _held.add(name, with_flags(error))


@contextmanager
def gathered_rejections() -> Iterator[None]:
    """Within it, rejections of one cause are counted, and said once."""
    global _held
    outer, _held = _held, (held := Rejections(say))
    try:
        yield
    finally:
        _held = outer
        held.close()


@contextmanager
def progress(title: str, total: Callable[[], int | None]) -> Iterator[Callable[[], None]]:
    """A batch. Yields what advances its bar."""
    with gathered_rejections():
        if (count := total() if os.isatty(2) else None) is None or count < 2:
            yield lambda: None
            return
        from rich.progress import TimeRemainingColumn

        with bar(
            "{task.completed}/{task.total} {task.description}", TimeRemainingColumn()
        ) as shown:
            task = shown.add_task(title, total=count)
            yield lambda: shown.advance(task)


def bar(*columns: str | ProgressColumn) -> Progress:
    """On stderr, and gone when it is done."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn

    terminal = Console(stderr=True, soft_wrap=True)
    return Progress(BarColumn(20), TaskProgressColumn(), *columns, console=terminal, transient=True)
