"""Before and after: finding the image that a sample should be measured against."""

from dataclasses import replace
from pathlib import Path

from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.io import records
from natadv_core.io.counterparts import Counterparts


class Originals:
    """From `against`, a file or a folder, if that is given; else from each sample's record."""

    def __init__(self, against: Path | None) -> None:
        self._given = against and Counterparts(against, "original", records.from_image)

    def of(self, after: Sample) -> Sample | None:
        """The original, under the name and with the mask of `after`. None if it is unknown."""
        if self._given:
            before = self._given.of(after)
        elif after.original:
            before = records.from_image(after.original)
        else:
            return None
        if before.pixels.shape != after.pixels.shape:
            ours, theirs = (f"{s.pixels.shape[1]}x{s.pixels.shape[0]}" for s in (after, before))
            raise InputError(f"it is {ours} but its original is {theirs}; give images of one size")
        return replace(
            before,
            record=before.record
            | {k: after.record[k] for k in after.record.keys() & {"id", "source", "box"}},
            mask=before.mask if after.mask is None else after.mask,
            alpha=before.alpha if after.alpha is None else after.alpha,
        )

    def unused(self) -> list[Path]:
        return self._given.unused() if self._given else []
