"""Evaluating a stream of signs, in order, a few at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from natadv_core.check.executors import Executor, Pending
from natadv_core.check.findings import Findings
from natadv_core.check.store import Store
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.io.sources import Source


@dataclass(frozen=True)
class Evaluated:
    """A sign, where it came from, and its findings."""

    source: Source
    sample: Sample
    findings: Findings


def evaluate_all(
    sources: Iterable[Source],
    prepare: Callable[[Sample], Sample],
    executor: Executor,
    store: Store | None,
) -> Iterator[Evaluated | tuple[str, InputError]]:
    """A bad input yields its name and its fault, and the others go on."""
    under_way = deque[Callable[[], Evaluated | tuple[str, InputError]]]()

    def finish(
        source: Source, sample: Sample, pending: Pending
    ) -> Evaluated | tuple[str, InputError]:
        try:
            findings = pending()
        except InputError as error:
            return source.name, error
        if store is not None:
            store.put(sample, findings)
        return Evaluated(source, sample, findings)

    for source in sources:
        try:
            sample = prepare(source.load())
        except InputError as error:
            yield source.name, error
            continue
        if store is not None and (kept := store.get(sample)):
            under_way.append(partial(Evaluated, source, sample, kept))
        else:
            under_way.append(partial(finish, source, sample, executor.submit(sample)))
        while len(under_way) >= executor.window():
            yield under_way.popleft()()
    while under_way:
        yield under_way.popleft()()
