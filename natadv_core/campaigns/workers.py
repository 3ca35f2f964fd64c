"""Where signs are examined: in this process, or in several on this machine."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from natadv_core.campaigns.examiner import Examiner
from natadv_core.campaigns.findings import Finding
from natadv_core.campaigns.kit import Kit
from natadv_core.processes import process_pool
from natadv_core.sample import Sample

Pending: TypeAlias = Callable[[], Finding]
"""Waits for a result, and raises what the work raised."""


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Sample], Pending]
    window: Callable[[], int]
    """How many signs to have under way."""


def in_process(examiner: Examiner) -> Workers:
    return Workers(lambda sample: partial(examiner, sample), lambda: 1)


def in_threads(examiner: Examiner, count: int) -> Workers:
    """For a GPU, whose batches the signs of one process share."""
    pool = ThreadPoolExecutor(count)
    return Workers(lambda sample: pool.submit(examiner, sample).result, lambda: 2 * count)


@contextmanager
def local_processes(kit: Kit, count: int) -> Iterator[Workers]:
    """Processes, not threads: a search spends much of its time in the interpreter."""
    with process_pool(count, partial(_load, kit)) as pool:
        yield Workers(lambda sample: pool.submit(_examine, sample).result, lambda: 4 * count)


_examiner: Examiner


def _load(kit: Kit) -> None:
    global _examiner
    _examiner = Examiner(kit)


def _examine(sample: Sample) -> Finding:
    return _examiner(sample)
