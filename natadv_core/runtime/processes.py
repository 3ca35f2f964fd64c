"""Worker processes that stay quiet on Ctrl-C, and never outlive their parent."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import cache
from typing import Any

import cv2

from natadv_core.errors import RunError
from natadv_core.runtime import gpu


@contextmanager
def in_processes[A, B](
    make: Callable[[], Callable[[A], B]], count: int
) -> Iterator[Callable[[A], Future[B]]]:
    """Each worker calls `make` once, and then runs what it made on whatever is submitted.

    Searches spend much of their time in the interpreter, where threads would wait for each other.
    """
    with process_pool(count) as pool:
        recipe = pickle.dumps(make)
        yield lambda argument: pool.submit(_work, recipe, argument)


@cache
def _made(recipe: bytes) -> Any:
    return pickle.loads(recipe)()


def _work(recipe: bytes, argument: Any) -> Any:
    return _made(recipe)(argument)


@contextmanager
def process_pool(count: int) -> Iterator[ProcessPoolExecutor]:
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start)
    try:
        yield pool
    except BrokenProcessPool as error:
        raise RunError("a worker died, perhaps for want of memory; lower `jobs=`") from error
    except BaseException:
        for child in multiprocessing.active_children():
            child.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    cv2.setNumThreads(1)
    gpu.worker_number = int(multiprocessing.current_process().name.rpartition("-")[2])


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
