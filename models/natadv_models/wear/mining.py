"""Sort GTSRB's signs into fresh and faded, by their colour.

Usage: python -m natadv_models.wear.mining gtsrb-train.csv FOLDER
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np

from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.errors import NoSignError
from natadv_core.io.files import write_file
from natadv_core.io.records import to_png
from natadv_core.io.sources import read_sources
from natadv_core.masks.masker import Masker

_LEAST_SIDE, _FRAMES = 56, 2
_DARK, _HAZY = 110, 0.27  # darkness, haze and blur take colour away too
_FADED, _FRESH = 0.7, 0.85  # of the class's median saturation
_COLOURLESS = 0.2


@dataclass(frozen=True)
class _Track:
    """The largest frames of one physical sign."""

    frames: list[Sample]
    saturation: float
    clear: bool

    @classmethod
    def of(cls, frames: list[Sample]) -> _Track:
        sign = SignImage(frames[0].pixels, np.asarray(frames[0].mask))
        paint, white = sign.pixels[sign.mask] / sign.light.white, sign.light.white.max()
        saturation = np.quantile(np.ptp(paint, axis=1) / (paint.max(axis=1) + 0.1), 0.9)
        haze = np.quantile(sign.pixels.min(axis=2), 0.02) / white
        sharp = sign.blur < max(sign.size) / 65
        return cls(frames, float(saturation), sharp and haze < _HAZY and white > _DARK)


def mine(samples: Iterable[Sample]) -> Iterator[tuple[str, Sample]]:
    """Each chosen frame, with "clean" or "worn". Names are class_track_frame."""
    masker, tracks = Masker(), defaultdict[str, list[Sample]](list)
    for sample in samples:
        if min(sample.pixels.shape[:2]) >= _LEAST_SIDE:
            tracks[sample.id.rpartition("_")[0]].append(sample)
    classes = defaultdict[str | None, list[_Track]](list)
    for frames in tracks.values():
        try:
            largest = sorted(frames, key=lambda frame: -frame.pixels.size)[:_FRAMES]
            classes[frames[0].label].append(_Track.of([masker(frame)[0] for frame in largest]))
        except NoSignError:
            continue
    for members in classes.values():
        usual = median(track.saturation for track in members)
        for track in members:
            if track.saturation >= _FRESH * usual or usual < _COLOURLESS:
                yield from (("clean", frame) for frame in track.frames)
            elif track.saturation < _FADED * usual and track.clear:
                yield from (("worn", frame) for frame in track.frames)


if __name__ == "__main__":
    for domain, photo in mine(source.load() for source in read_sources([sys.argv[1]])):
        path = Path(sys.argv[2], domain, f"{Path(photo.id).stem}.png")
        write_file(path, to_png(replace(photo, mask=None, record={})), force=False)
