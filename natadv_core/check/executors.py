"""Where signs are evaluated: in this process, or in several on this machine."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from natadv_core.check.config import CheckConfig
from natadv_core.check.evaluator import Evaluator
from natadv_core.check.findings import Findings
from natadv_core.processes import process_pool
from natadv_core.sample import Sample

Pending: TypeAlias = Callable[[], Findings]
"""Waits for a result, and raises what the work raised."""


@dataclass(frozen=True)
class Executor:
    submit: Callable[[Sample], Pending]
    window: Callable[[], int]
    """How many signs to have under way."""


def in_process(evaluator: Evaluator) -> Executor:
    return Executor(lambda sample: partial(evaluator, sample), lambda: 1)


def in_threads(evaluator: Evaluator, count: int) -> Executor:
    """For a GPU, whose batches the signs of one process share."""
    pool = ThreadPoolExecutor(count)
    return Executor(lambda sample: pool.submit(evaluator, sample).result, lambda: 2 * count)


@contextmanager
def local_processes(config: CheckConfig, count: int) -> Iterator[Executor]:
    """Processes, not threads: a search spends much of its time in the interpreter."""
    with process_pool(count, partial(_load, config)) as pool:
        yield Executor(lambda sample: pool.submit(_evaluate, sample).result, lambda: 4 * count)


_evaluator: Evaluator


def _load(config: CheckConfig) -> None:
    global _evaluator
    _evaluator = Evaluator(config)


def _evaluate(sample: Sample) -> Findings:
    return _evaluator(sample)
