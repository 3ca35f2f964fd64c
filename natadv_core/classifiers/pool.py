"""Batches that the searches of several signs fill together, in a device's memory.

Every batch has the same shape, however few rows are in use. The device then always picks the same
kernels, so an image's scores do not depend on its neighbours, and no run is planned twice.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from natadv_core.arrays import Floats
from natadv_core.runtime import Resident
from natadv_core.workspace import Workspace

SIGNS_AT_ONCE = 32
_BATCH_VALUES, _LEAST_BATCH, _MOST_BATCH = 16 * 3 * 224 * 224, 4, 64


@dataclass
class _Batch:
    tensor: Resident
    taken: int = 0
    writers: int = 0
    scores: Future[Floats] = field(default_factory=Future)


class Pool:
    """One batch fills while the other runs. The first thread to join a batch runs it."""

    def __init__(
        self,
        workspace: Workspace,
        example: NDArray[Any],
        size: int | None,
        run: Callable[[Resident], Floats],
    ) -> None:
        """`example` is a batch of one. `size` is the graph's own, if it fixes one."""
        self.workspace, self._run = workspace, run
        self._size = size or min(max(_BATCH_VALUES // example.size, _LEAST_BATCH), _MOST_BATCH)
        first, self._spare = (workspace.put(example.repeat(self._size, axis=0)) for _ in range(2))
        self._filling = _Batch(first)
        self._running, self._counting = threading.Lock(), threading.Lock()
        self._has_room, self._written = (threading.Condition(self._counting) for _ in range(2))

    def scores(self, tensor: NDArray[Any] | Resident, rows: Sequence[int]) -> Floats:
        left, parts = np.array(rows, np.int64), list[Floats]()
        while len(left):
            parts.append(self._join(tensor, left))
            left = left[len(parts[-1]) :]
        return np.concatenate(parts)

    def _join(self, tensor: NDArray[Any] | Resident, rows: NDArray[np.int64]) -> Floats:
        """The scores of as many rows as the next batch has room for."""
        with self._counting:
            self._has_room.wait_for(lambda: self._filling.taken < self._size)
            batch, start = self._filling, self._filling.taken
            rows = rows[: self._size - start]
            batch.taken, batch.writers = start + len(rows), batch.writers + 1
        try:
            self.workspace.copy(tensor, rows, batch.tensor, start)
        finally:
            with self._counting:
                batch.writers -= 1
                self._written.notify()
            if start == 0:
                self._lead(batch)
        return batch.scores.result()[start : start + len(rows)]

    def _lead(self, batch: _Batch) -> None:
        with self._running:
            with self._counting:
                self._filling, self._spare = _Batch(self._spare), batch.tensor
                self._has_room.notify_all()
                self._written.wait_for(lambda: batch.writers == 0)
            try:
                batch.scores.set_result(self._run(batch.tensor))
            except BaseException as error:  # every thread in the batch raises it
                batch.scores.set_exception(error)
