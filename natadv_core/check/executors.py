"""Where signs are evaluated: in this process, or in several on this machine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from natadv_core.check.config import CheckConfig
from natadv_core.check.evaluator import Evaluator
from natadv_core.check.findings import Findings
from natadv_core.data.sample import Sample
from natadv_core.runtime.processes import in_processes

Pending: TypeAlias = Callable[[], Findings]
"""Waits for a result, and raises what the work raised."""


@dataclass(frozen=True)
class Executor:
    """Somewhere to have signs evaluated."""

    submit: Callable[[Sample], Pending]
    window: Callable[[], int]
    """How many signs to have under way."""


def in_process(evaluator: Evaluator) -> Executor:
    return Executor(lambda sample: partial(evaluator, sample), lambda: 1)


@contextmanager
def local_processes(config: CheckConfig, count: int) -> Iterator[Executor]:
    with in_processes(partial(Evaluator, config), count) as submit:
        yield Executor(lambda sample: submit(sample).result, lambda: 4 * count)
