"""Where signs are evaluated: in this process, or in several on this machine."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from natadv_core.check.config import CheckConfig
from natadv_core.check.evaluator import Evaluator
from natadv_core.check.findings import FailingImage, Findings
from natadv_core.data.sample import Sample
from natadv_core.runtime.processes import in_processes

type Earlier = list[FailingImage] | None
type Pending = Callable[[float | None], Findings]
"""Waits for a result, for so many seconds at most. It raises TimeoutError, or what the work did."""


@dataclass(frozen=True)
class Executor:
    """Somewhere to have signs evaluated."""

    submit: Callable[[Sample, Earlier], Pending]
    workers: Callable[[], int]
    """How many signs it works on at once."""
    queued: int = 4
    """How many signs to submit for each worker."""


def in_process(evaluator: Evaluator) -> Executor:
    """It cannot be interrupted, and so keeps no time limit."""
    return Executor(lambda *work: lambda _: evaluator(*work), lambda: 1, queued=1)


@contextmanager
def local_processes(config: CheckConfig, count: int) -> Iterator[Executor]:
    with in_processes(partial(_worker, config), count) as submit:
        yield Executor(lambda *work: submit(work).result, lambda: count)
        for worker in multiprocessing.active_children():  # after an early stop, some are busy
            worker.terminate()


def _worker(config: CheckConfig) -> Callable[[tuple[Sample, Earlier]], Findings]:
    evaluator = Evaluator(config)
    return lambda work: evaluator(*work)
