"""From a label as users write it to the index of a model's output."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from natadv_core.errors import InputError

_INDEX = re.compile(r"0*([0-9]{1,9})(?:\.0*)?")  # 14, 00014, and 14.0 from a spreadsheet
_NUMBERED = re.compile(r"0*([0-9]{1,9})[\W_]+(.+)")  # 14_stop
_TELLING_CLASSES = 3


def canonical(label: str) -> str:
    """One spelling for labels that differ in case, spacing or leading zeros."""
    if number := _INDEX.fullmatch(label.strip()):
        return number[1]
    return re.sub(r"[\s_/]+", "", unicodedata.normalize("NFKC", label)).casefold()


class Classes:
    """A model's classes, in output order. Without names, each is named by its index.

    With `joined`, classes that share a name are one, under the first one's index.
    """

    def __init__(
        self, count: int, names: Sequence[str | int] | None, *, joined: bool = False
    ) -> None:
        self._named = names is not None
        self.names = [str(name) for name in (range(count) if names is None else names)]
        if len(self.names) != count:
            raise InputError(
                f"the model has {count} outputs but {len(self.names)} labels; "
                "list one name per output, in order"
            )
        self._indices: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(self.names):
            self._indices[canonical(name)].append(index)
        self.same = [
            self._indices[canonical(n)][0] if joined else i for i, n in enumerate(self.names)
        ]
        """For each output, the index of its class."""
        # Where every name is a number, another number is a foreign class rather than an index.
        self._takes_indices = not all(key.isdecimal() for key in self._indices)

    def index(self, label: str) -> int:
        key = canonical(label)
        spellings = (key, f"{key}sign", key.removesuffix("sign"))  # COCO has "stop sign"
        matches = next((self._indices[s] for s in spellings if s in self._indices), [])
        matches = sorted({self.same[index] for index in matches})
        if len(matches) > 1:
            matches = [index for index in matches if self.names[index] == label] or matches
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"label {label!r} names classes {matches}; use the index instead")
        if self._takes_indices and _INDEX.fullmatch(key) and int(key) < len(self.names):
            return self.same[int(key)]
        if (both := _NUMBERED.fullmatch(label.strip())) and int(both[1]) in self._indices.get(
            canonical(both[2]), ()
        ):
            return self.same[int(both[1])]
        raise InputError(f"the model has no class {label!r}; {self._advice(label)}")

    def _advice(self, label: str) -> str:
        indices = f"an index from 0 to {len(self.names) - 1}"
        if not self._named:
            return f"use {indices}, or give the class names with `labels=`"
        if close := difflib.get_close_matches(label, self.names, n=1):
            return f"did you mean {close[0]!r}?"
        kinds = f"one of its names or {indices}" if self._takes_indices else "one of its names"
        return f"use {kinds} (sub-folder names are labels; `label=` overrides them)"


def text_order(count: int) -> list[int]:
    """0, 1, 10, 11, 2: how torchvision and Keras order the classes of numbered folders."""
    return sorted(range(count), key=str)


def require_order(count: int, readings: Iterable[tuple[int, int]]) -> None:
    """Refuse a model that is far more often right in text order, by its truths and readings."""
    order, pairs = text_order(count), [pair for pair in readings if pair[1] < count]
    as_given = sum(truth == read for truth, read in pairs)
    as_text = sum(truth == order[read] for truth, read in pairs)
    # One pair of classes that a model confuses must not pass for an order.
    shifted = {truth for truth, read in pairs if truth == order[read] != read}
    if len(shifted) >= _TELLING_CLASSES and as_text > as_given + (len(pairs) - as_given) / 2:
        raise InputError(
            f"the model's classes seem to be in text order (0, 1, 10, 11, 2), in which it reads "
            f"{as_text} of {len(pairs)} images, not {as_given}; `natadv spec` writes that order"
        )
