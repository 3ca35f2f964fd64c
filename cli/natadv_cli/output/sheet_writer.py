"""`--sheet`: gather a panel per pair, and write them as one picture."""

from pathlib import Path

from natadv_cli.output import console
from natadv_core.arrays import Pixels
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import InputError
from natadv_core.imaging.codecs import encode_png
from natadv_core.io.files import require_writable, write_file
from natadv_core.models.scorer import Scorer
from natadv_core.reports.contact_sheet import MAX_PANELS, contact_sheet, panel


class SheetWriter:
    """It takes pairs of images, and writes their contact sheet at the end."""

    def __init__(self, path: Path, classifier: Scorer | None, *, force: bool) -> None:
        if path.suffix.lower() != ".png":
            raise InputError(f"--sheet {path}: the sheet is a PNG; name a .png file")
        require_writable(path, force=force)
        self._path, self._classifier, self._force = path, classifier, force
        self._panels: list[Pixels] = []
        self._pairs = 0

    def add(self, before: Sample, after: Sample, measures: Record) -> None:
        self._pairs += 1
        if self._pairs > MAX_PANELS:
            return
        if self._classifier is not None:
            before = self._classifier.classify(before.with_fields({"label": after.label}))
            after = self._classifier.classify(after)
        elif isinstance(attack := after.record.get("attack"), dict) and "clean" in attack:
            before = before.with_fields({"prediction": attack["clean"]})
        self._panels.append(panel(before, after, measures))

    def close(self) -> None:
        if self._panels:
            write_file(self._path, encode_png(contact_sheet(self._panels)), force=self._force)
        if self._pairs > MAX_PANELS:
            console.say(f"{self._path} shows the first {MAX_PANELS} of {self._pairs} pairs")
