"""Where signs are examined: in this process, or in several on this machine."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import cv2

from natadv_core.campaigns.examiner import Examiner
from natadv_core.campaigns.findings import Finding
from natadv_core.campaigns.kit import Kit
from natadv_core.errors import RunError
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
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start, (kit,))
    try:
        yield Workers(lambda sample: pool.submit(_examine, sample).result, lambda: 4 * count)
    except BrokenProcessPool as error:
        raise RunError("a worker died, perhaps for want of memory; lower --jobs") from error
    except BaseException:
        for child in multiprocessing.active_children():
            child.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


_examiner: Examiner


def _start(kit: Kit) -> None:
    global _examiner
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    cv2.setNumThreads(1)
    _examiner = Examiner(kit)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _examine(sample: Sample) -> Finding:
    return _examiner(sample)
