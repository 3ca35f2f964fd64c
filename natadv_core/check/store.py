"""Findings on disk, so that a check can resume. Each set of models and settings has a folder."""

from pathlib import Path

import msgspec

from natadv_core.check.config import CheckConfig, fingerprint
from natadv_core.check.findings import Findings
from natadv_core.data.sample import Sample
from natadv_core.io.files import require_writable, write_file

FORMAT = 2


class Store:
    """A file of findings for each sign that is done."""

    def __init__(self, folder: Path, config: CheckConfig) -> None:
        self._folder = folder / f"findings-{FORMAT}-{config.fingerprint}"
        require_writable(self._folder / "any", force=True)

    def get(self, sample: Sample) -> Findings | None:
        """A file that a crash has damaged counts as missing."""
        try:
            return msgspec.json.decode(self._path(sample).read_bytes(), type=Findings)
        except (OSError, msgspec.DecodeError):
            return None

    def put(self, sample: Sample, findings: Findings) -> None:
        write_file(self._path(sample), msgspec.json.encode(findings), force=True)

    def _path(self, sample: Sample) -> Path:
        planes = (
            b"" if plane is None else plane.tobytes() for plane in (sample.mask, sample.alpha)
        )
        return self._folder / f"{fingerprint(sample.digest, sample.label or '', *planes)}.json"
