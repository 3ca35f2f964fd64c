"""Evaluating a stream of signs, in order, a few at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import TypeAlias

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


Result: TypeAlias = Evaluated | tuple[str, InputError]


def evaluate_all(
    sources: Iterable[Source],
    prepare: Callable[[Sample], Sample],
    executor: Executor,
    store: Store | None,
) -> Iterator[Result]:
    """A bad input yields its name and its fault, and the others go on."""
    under_way = deque[tuple[Source, Sample, Pending]]()

    def finish(source: Source, sample: Sample, pending: Pending) -> Result:
        try:
            return Evaluated(source, sample, pending())
        except InputError as error:
            return source.name, error

    for source in sources:
        try:
            sample = prepare(source.load())
        except InputError as error:
            yield source.name, error
            continue
        submit = executor.submit
        under_way.append(
            (source, sample, store.pending(sample, submit) if store else submit(sample))
        )
        while len(under_way) >= executor.window():
            yield finish(*under_way.popleft())
    yield from starmap(finish, under_way)
