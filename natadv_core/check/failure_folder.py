"""The folder of a check's failing images: a sub-folder per true class, as training takes it."""

import re
from itertools import count
from pathlib import Path, PureWindowsPath

from natadv_core.check.report import Failure
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.io.files import require_writable, write_file
from natadv_core.io.folders import image_files
from natadv_core.io.records import stored_record, to_png

_UNSAFE = re.compile(r"[^\w ()+,=-]")
_LONGEST = 60  # bytes, for each part of a name


class FailureFolder:
    """It replaces the earlier failures of each sign and model that is checked again."""

    def __init__(self, path: Path, inputs: list[Path]) -> None:
        require_writable(path / "any", force=True)
        for given in inputs:
            if path.resolve().is_relative_to(given.resolve()) or given.resolve().is_relative_to(
                path.resolve()
            ):
                raise InputError(
                    f"{path} overlaps the input {given}; keep failures in a folder apart"
                )
        self._path, self._earlier = path, dict[tuple[str, str], list[Path]]()
        for file in image_files(path) if path.is_dir() else ():
            record = stored_record(file) or {}
            about = record.get("failure")
            if isinstance(about, dict) and record.get("id") == file.relative_to(path).as_posix():
                self._earlier.setdefault(
                    (str(about.get("sign")), str(about.get("model"))), []
                ).append(file)

    def clear(self, sign: str, model: str) -> None:
        """`sign` is its key."""
        for file in self._earlier.pop((sign, model), ()):
            file.unlink(missing_ok=True)

    def write(self, image: Sample, failure: Failure, sign: str) -> str:
        """The file's path within the folder."""
        test = f"{failure.attack}-{failure.strength:g}." if failure.attack else ""
        finder = failure.found_by.replace(" ", "-")
        stem = f"{_safe(PureWindowsPath(failure.id).stem)}.{_safe(failure.model)}.{test}{finder}"
        names = (f"{_safe(image.label or '')}/{stem}{f'-{n}' * (n > 1)}.png" for n in count(1))
        name = next(name for name in names if not (self._path / name).exists())
        about = {
            "sign": sign,
            "model": failure.model,
            "label": failure.label,
            "found_by": failure.found_by,
            "critical": failure.critical,
        }
        fields = {"id": name, "source": image.record.get("source", failure.id), "failure": about}
        write_file(self._path / name, to_png(image.with_fields(fields)), force=False)
        return name


def _safe(name: str) -> str:
    return _UNSAFE.sub("_", name).encode()[:_LONGEST].decode(errors="ignore").strip() or "_"
