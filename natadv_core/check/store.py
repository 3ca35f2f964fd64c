"""Findings on disk, so that a check can resume. Each set of models and settings has a folder."""

from contextlib import suppress
from pathlib import Path

import msgspec

from natadv_core.check.config import CheckConfig
from natadv_core.check.findings import Findings
from natadv_core.check.replay import inputs_fingerprint
from natadv_core.data.sample import Sample
from natadv_core.io.files import require_writable, write_file

FORMAT = 3


class Store:
    """A file of findings for each sign that is done."""

    def __init__(self, folder: Path, config: CheckConfig) -> None:
        self._folder = folder / f"findings-{FORMAT}-{config.fingerprint}"
        require_writable(self._folder / "any", force=True)

    def kept(self, sample: Sample) -> Findings | None:
        """A damaged file counts as missing."""
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._path(sample).read_bytes(), type=Findings)
        return None

    def keep(self, sample: Sample, findings: Findings) -> None:
        write_file(self._path(sample), msgspec.json.encode(findings), force=True)

    def _path(self, sample: Sample) -> Path:
        return self._folder / f"{inputs_fingerprint(sample)}.json"
