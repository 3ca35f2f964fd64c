"""Examining a stream of signs, in order, a few at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from natadv_core.campaigns.findings import Finding
from natadv_core.campaigns.store import Store
from natadv_core.campaigns.workers import Pending, Workers
from natadv_core.errors import InputError
from natadv_core.sample import Sample
from natadv_core.streams.sources import Source


@dataclass(frozen=True)
class Examined:
    source: Source
    sample: Sample
    finding: Finding


def examine_all(
    sources: Iterable[Source],
    prepare: Callable[[Sample], Sample],
    workers: Workers,
    store: Store | None,
) -> Iterator[Examined | tuple[str, InputError]]:
    """A bad input yields its name and its fault, and the others go on."""
    under_way = deque[Callable[[], Examined | tuple[str, InputError]]]()

    def finish(
        source: Source, sample: Sample, pending: Pending
    ) -> Examined | tuple[str, InputError]:
        try:
            finding = pending()
        except InputError as error:
            return source.name, error
        if store is not None:
            store.put(sample, finding)
        return Examined(source, sample, finding)

    for source in sources:
        try:
            sample = prepare(source.load())
        except InputError as error:
            yield source.name, error
            continue
        if store is not None and (kept := store.get(sample)):
            under_way.append(partial(Examined, source, sample, kept))
        else:
            under_way.append(partial(finish, source, sample, workers.submit(sample)))
        while len(under_way) >= workers.window():
            yield under_way.popleft()()
    while under_way:
        yield under_way.popleft()()
