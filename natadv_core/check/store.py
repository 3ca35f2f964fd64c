"""Findings on disk, so that a check can resume. Each set of models and settings has a folder."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from natadv_core.check.config import CheckConfig, fingerprint
from natadv_core.check.executors import Pending
from natadv_core.check.findings import Findings
from natadv_core.data.sample import Sample
from natadv_core.io.files import require_writable, write_file

FORMAT = 2


class Store:
    """A file of findings for each sign that is done."""

    def __init__(self, folder: Path, config: CheckConfig) -> None:
        self._folder = folder / f"findings-{FORMAT}-{config.fingerprint}"
        require_writable(self._folder / "any", force=True)

    def pending(self, sample: Sample, submit: Callable[[Sample], Pending]) -> Pending:
        """The kept findings, or else new ones, to be kept. A damaged file counts as missing."""
        with suppress(OSError, msgspec.DecodeError):
            kept = msgspec.json.decode(self._path(sample).read_bytes(), type=Findings)
            return lambda: kept
        return partial(self._keep, sample, submit(sample))

    def _keep(self, sample: Sample, pending: Pending) -> Findings:
        write_file(self._path(sample), msgspec.json.encode(findings := pending()), force=True)
        return findings

    def _path(self, sample: Sample) -> Path:
        planes = (
            b"" if plane is None else plane.tobytes() for plane in (sample.mask, sample.alpha)
        )
        return self._folder / f"{fingerprint(sample.identity, sample.label or '', *planes)}.json"
