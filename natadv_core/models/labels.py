"""From a label as users write it to the index of a model's output."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from natadv_core.errors import InputError

_INDEX = re.compile(r"0*([0-9]{1,9})(?:\.0*)?")  # 14, 00014, and 14.0 from a spreadsheet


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
        raise InputError(f"the model has no class {label!r}; {self._advice(label)}")

    def _advice(self, label: str) -> str:
        indices = f"an index from 0 to {len(self.names) - 1}"
        if not self._named:
            return f"use {indices}, or give the class names with `labels=`"
        if close := difflib.get_close_matches(label, self.names, n=1):
            return f"did you mean {close[0]!r}?"
        kinds = f"one of its names or {indices}" if self._takes_indices else "one of its names"
        return f"use {kinds} (sub-folder names are labels; `label=` overrides them)"
