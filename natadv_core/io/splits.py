"""A data set's splits for training, validation and testing, and which of them a run reads."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from natadv_core.text import counted, listed

type Splits = Literal["usual", "held-out", "train", "all"]
"""Which to read. Usual are all of a folder's, and the held-out ones of a data.yaml."""

_NAME = re.compile(
    r"(?:[a-z]+[_ -])?(train|val|test)(?:ing|id|idation)?[_ -]?"
    r"(?:set|data|images?|imgs?|labels|annotations|20\d\d)?",
    re.IGNORECASE,
)


def split_named(name: str) -> str | None:
    """train, val or test, for a folder or a table with such a name as `valid` or `Final_Test`."""
    return found[1].lower() if (found := _NAME.fullmatch(name)) else None


def splits_to_read(present: Collection[str | None], wanted: Splits) -> set[str | None]:
    """All that are present, if none of those wanted is."""
    chosen = {"held-out": {"val", "test"}, "train": {"train"}}.get(wanted, set())
    return {split for split in present if split in chosen} or set(present)


def left_out(root: Path, count: int, parts: Sequence[str]) -> str:
    return f"{root}: left out {counted(count, 'image')} of {listed(parts)}; name a split to read it"
