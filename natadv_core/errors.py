"""The ways in which natadv fails. Each message names the cause and the fix.

A message names an option as a keyword in backticks, `min_legibility=` or `device=cpu`. The command
line shows that as its flag.
"""

import errno
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

_OUT_OF_MEMORY = re.compile(
    "out of memory|insufficient memory|bad.alloc|(failed to|can't|cannot|unable to) allocate|"
    "_ALLOC_FAILED|can't start new thread|pthread_create failed|failed to map segment",
    re.IGNORECASE,
)


class NatadvError(Exception):
    """A failure that the user can act on."""


class InputError(NatadvError):
    """An option, image, record or model file cannot be used."""


class NoSignError(InputError):
    """The image shows no sign that could be masked."""


class UsageError(NatadvError):
    """The command cannot work as given, so the rest of a batch is not worth trying."""


class RunError(NatadvError):
    """The input was fine, but the machine or the model failed while working on it."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether that caused it. OpenCV, torch, ONNX Runtime and Python each say so in their way."""
    if error is None:
        return False
    own = isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM
    said = not isinstance(error, NatadvError) and _OUT_OF_MEMORY.search(str(error))
    return bool(own or said) or is_out_of_memory(error.__cause__)


def require_within(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{option} must be from {low:,} to {high:,}, not {value}")


def chosen_names(option: str, given: Iterable[str], known: Collection[str]) -> list[str]:
    """Names as people list them: in any letter case, with commas or spaces between."""
    names = " ".join(given).lower().replace(",", " ").split()
    for name in names or [""]:
        if name not in known:
            raise InputError(f"{option}: {name!r} is unknown; choose from {', '.join(known)}")
    return names


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put what an InputError is about in front of its message."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error


def require_fetched(start: bytes) -> None:
    """Refuse what a clone or a download leaves in place of a large file, by its first bytes."""
    if start.startswith(b"version https://git-lfs"):
        raise InputError("it is a Git LFS pointer, not the file itself; run `git lfs pull`")
    if start.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise InputError("it is a web page, not the file itself; download the raw file")
