"""Evaluating a stream of signs, in order, a few at a time."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from natadv_core.check.executors import Earlier, Executor, Pending
from natadv_core.check.findings import Findings
from natadv_core.check.store import Store
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.io.sources import Source


@dataclass(frozen=True)
class Evaluated:
    """A sign, where it came from, and its findings."""

    position: int
    """Its place among the inputs."""
    source: Source
    sample: Sample
    findings: Findings
    resumed: bool
    """Whether the findings are those that an earlier run kept."""


class Rejected(NamedTuple):
    """An input that cannot be used."""

    position: int
    name: str
    error: InputError


def evaluate_all(
    sources: Iterable[tuple[int, Source]],
    prepare: Callable[[Sample], Sample],
    executor: Executor,
    store: Store | None,
    earlier: Callable[[Sample], Earlier],
    deadline: float | None = None,
) -> Iterator[Evaluated | Rejected]:
    """A bad input does not stop the others. The `deadline`, on the monotonic clock, does."""
    under_way = deque[tuple[int, Source, Sample, Findings | Pending]]()

    def seconds_left() -> float | None:
        return None if deadline is None else max(0, deadline - time.monotonic())

    def finish_first() -> Iterator[Evaluated | Rejected]:
        position, source, sample, work = under_way.popleft()
        try:
            findings = work(seconds_left()) if callable(work) else work
        except InputError as error:
            yield Rejected(position, source.name, error)
        except TimeoutError:
            if seconds_left() != 0:  # it is the work's own
                raise
        else:
            if store and callable(work):
                store.keep(sample, findings)
            yield Evaluated(position, source, sample, findings, resumed=not callable(work))

    for position, source in takewhile(lambda _: seconds_left() != 0, sources):
        try:
            sample = prepare(source.load())
        except InputError as error:
            yield Rejected(position, source.name, error)
            continue
        work = (store and store.kept(sample)) or executor.submit(sample, earlier(sample))
        under_way.append((position, source, sample, work))
        while len(under_way) >= executor.queued * executor.workers():
            yield from finish_first()
    while under_way:
        yield from finish_first()
