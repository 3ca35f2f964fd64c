"""Findings on disk, so that a check can resume. Each set of models and settings has a folder."""

from pathlib import Path

import msgspec

from natadv_core.campaigns.findings import Finding
from natadv_core.campaigns.kit import Kit, fingerprint
from natadv_core.files import require_writable, write_file
from natadv_core.sample import Sample

FORMAT = 1


class Store:
    def __init__(self, folder: Path, kit: Kit) -> None:
        self._folder = folder / f"findings-{FORMAT}-{kit.fingerprint}"
        require_writable(self._folder / "any", force=True)

    def get(self, sample: Sample) -> Finding | None:
        """A file that a crash has damaged counts as missing."""
        try:
            return msgspec.json.decode(self._path(sample).read_bytes(), type=Finding)
        except (OSError, msgspec.DecodeError):
            return None

    def put(self, sample: Sample, finding: Finding) -> None:
        write_file(self._path(sample), msgspec.json.encode(finding), force=True)

    def _path(self, sample: Sample) -> Path:
        planes = (
            b"" if plane is None else plane.tobytes() for plane in (sample.mask, sample.alpha)
        )
        return self._folder / f"{fingerprint(sample.digest, sample.label or '', *planes)}.json"
