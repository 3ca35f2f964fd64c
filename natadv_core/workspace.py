"""Tensors that stay on a device between runs, and the graphs that work on them there."""

import math
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from natadv_core.choices import Device
from natadv_core.runtime import Resident, Runtime, Session, bundled

_BYTE = np.dtype(np.uint8)


class Workspace:
    """One small graph does all copying, as rows of bytes.

    Its outputs come from ONNX Runtime's arena. A plain allocation would stall the whole device.
    """

    def __init__(self, device: Device) -> None:
        self._runtime, self._sessions = Runtime(device, threads=1), dict[Path, Session]()
        self._loading = threading.Lock()
        self._gather = self.session(bundled("gather-graph"))

    def session(self, path: Path) -> Session:
        """The graph in that file, on this device."""
        with self._loading:
            if path not in self._sessions:
                self._sessions[path] = Session(path, self._runtime)
            return self._sessions[path]

    def put(self, array: NDArray[Any]) -> Resident:
        feeds = {"source": _bytes(array[None]), "rows": np.zeros(1, np.int64)}
        copy: Resident = self._gather.run_bound(feeds, keep=["chosen"])[0]
        return replace(copy, shape=array.shape, dtype=array.dtype)

    def copy(
        self, source: NDArray[Any] | Resident, rows: NDArray[np.int64], into: Resident, start: int
    ) -> None:
        """into[start : start + len(rows)] = source[rows]"""
        if not isinstance(source, Resident):
            source, rows = source[rows], np.arange(len(rows))
        width = _width(into)
        room = Resident(into.owner, into.address + start * width, (len(rows), width), _BYTE)
        self._gather.run_bound({"source": _bytes(source), "rows": rows}, into={"chosen": room})


def _width(tensor: Resident) -> int:
    return math.prod(tensor.shape[1:]) * tensor.dtype.itemsize


def _bytes(tensor: NDArray[Any] | Resident) -> NDArray[Any] | Resident:
    if isinstance(tensor, Resident):
        return replace(tensor, shape=(tensor.shape[0], _width(tensor)), dtype=_BYTE)
    return np.ascontiguousarray(tensor.reshape(len(tensor), -1)).view(_BYTE)
