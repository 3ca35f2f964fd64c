"""Wording for messages, and users' text made safe to show."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """Control characters become escapes, so they can neither steer a terminal nor break XML."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def tallied(number: int, plural: str) -> str:
    """For a phrase that starts with its noun, as "signs under 16 px" does."""
    if number != 1:
        return f"{number:,} {plural}"
    noun, *rest = plural.replace("that are no signs", "that is no sign").split()
    return " ".join(["1", noun.removesuffix("s"), *rest]).replace("of classes", "of a class")


def duration(seconds: float) -> str:
    if seconds < 90:
        return counted(max(1, round(seconds)), "second")
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"


def listed(names: Sequence[str], most: int = 5) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def inert(cell: str) -> str:
    """The apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
