"""The order of a check that may stop early: a sign of every class before a second of any."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from natadv_core.check.config import fingerprint
from natadv_core.check.stream import Rejected
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.io.sources import Source


@dataclass(frozen=True)
class Unchecked:
    """An image that awaits its turn. Of one that there was no time to read, nothing is known."""

    key: str | None = None
    group: str | None = None
    truths: tuple[int, ...] = ()
    """Its class, for each model."""


class Schedule:
    """The images that are still to be checked, by their positions among the inputs."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self._sources = list(sources)
        self.waiting = dict.fromkeys(range(len(self._sources)), Unchecked())

    def survey(
        self, describe: Callable[[Sample], Unchecked], deadline: float | None
    ) -> Iterator[Rejected]:
        """Read each image for its class. They are shuffled, in case the time runs out first."""
        for position in sorted(self.waiting, key=lambda n: fingerprint(self._sources[n].name)):
            source = self._sources[position]
            try:
                self.waiting[position] = describe(source.load())
            except InputError as error:
                yield Rejected(position, source.name, error)
            if deadline is not None and time.monotonic() > deadline:
                return

    def in_turn(self) -> list[tuple[int, Source]]:
        """Within a class, one frame of each physical sign comes before a second of any.

        Fingerprints break the ties, so the order in which the images were given has no say.
        """
        known = {position: image for position, image in self.waiting.items() if image.key}
        order = sorted(known, key=lambda position: known[position].key or "")
        order = _dealt(order, lambda position: known[position].group)
        order = _dealt(order, lambda position: known[position].truths)
        order += sorted(self.waiting.keys() - known.keys())
        return [(position, self._sources[position]) for position in order]


def _dealt(positions: list[int], kind: Callable[[int], object]) -> list[int]:
    """The first of each kind, then the second of each, and so on."""
    seen, rounds = Counter[object](), dict[int, int]()
    for position in positions:
        seen[kind(position)] += 1
        rounds[position] = seen[kind(position)]
    return sorted(positions, key=rounds.__getitem__)
