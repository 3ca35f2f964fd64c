"""Evaluating signs on a Dask cluster. Its workers need natadv, and no shared disk."""

import math
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

from distributed import Client, Future, Worker, WorkerPlugin, get_worker

from natadv_core.check.config import CheckConfig
from natadv_core.check.evaluator import Evaluator
from natadv_core.check.executors import Earlier, Executor, Pending
from natadv_core.check.findings import Findings
from natadv_core.data.sample import Sample
from natadv_core.errors import NatadvError, RunError
from natadv_core.runtime import gpu

_PATIENCE = 120  # seconds without any worker


class _Delivery(WorkerPlugin):
    """The scheduler hands it once to each worker, also to one that joins later."""

    def __init__(self, config: CheckConfig) -> None:
        self._config, self._files, self._version = config, config.files(), version("natadv")
        self._evaluator: Evaluator | None = None

    def setup(self, worker: Worker) -> None:
        self._loading = threading.Lock()
        self._folder = Path(tempfile.mkdtemp(prefix="natadv-", dir=worker.local_directory))

    def teardown(self, worker: Worker) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def evaluator(self) -> Evaluator:
        if (own := version("natadv")) != self._version:
            raise RunError(f"a worker has natadv {own}, not {self._version}; install the same")
        with self._loading:
            if self._evaluator is None:
                self._evaluator = Evaluator(self._config.unpacked(self._files, self._folder))
                self._files = {}
            return self._evaluator


def _evaluate(plugin: str, addresses: list[str], sample: Sample, earlier: Earlier) -> Findings:
    """`addresses` are all the workers'. Those on one host spread over its GPUs."""
    delivery, own = get_worker().plugins[plugin], get_worker().address
    host = own.rpartition(":")[0]
    gpu.worker_number = sum(a < own for a in addresses if a.rpartition(":")[0] == host)
    if not isinstance(delivery, _Delivery):
        raise RunError("a worker lost its models; run the command again")
    return delivery.evaluator()(sample, earlier)


@contextmanager
def dask_executor(config: CheckConfig, address: str) -> Iterator[Executor]:
    plugin = f"natadv-{os.urandom(8).hex()}"
    with _reporting(address):
        client = Client(address, timeout=15, set_as_default=False)
    try:
        with _reporting(address):
            client.register_plugin(_Delivery(config), name=plugin)

        def wait(future: Future[Findings], seconds: float | None) -> Findings:
            end = math.inf if seconds is None else time.monotonic() + seconds
            alive = time.monotonic()
            with _reporting(address):
                while not future.done() and (now := time.monotonic()) < end:
                    alive = now if client.nthreads() else alive
                    if now - alive > _PATIENCE:
                        raise ConnectionError(f"no worker for {_PATIENCE} seconds")
                    with suppress(TimeoutError):
                        return future.result(timeout=min(10, end - now))
                if future.done():
                    return future.result()
            raise TimeoutError

        def submit(sample: Sample, earlier: Earlier) -> Pending:
            with _reporting(address):
                task = partial(_evaluate, plugin, list(client.nthreads()), sample, earlier)
                return partial(wait, client.submit(task, pure=False))

        def workers() -> int:
            with _reporting(address):
                return max(1, sum(client.nthreads().values()))

        yield Executor(submit, workers)
    finally:
        with suppress(Exception):  # the scheduler may be what failed
            if client.status == "running":
                client.unregister_worker_plugin(plugin)
            client.close(timeout=5)


@contextmanager
def _reporting(address: str) -> Iterator[None]:
    try:
        yield
    except NatadvError:
        raise
    except Exception as error:  # connections, workers and pickling all have their own
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        raise RunError(
            f"the cluster at {address} failed ({reason}); check its address, and that it has "
            "workers with natadv installed"
        ) from error
