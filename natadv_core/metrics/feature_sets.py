"""The features of a set of images: gathered through the cache, saved, and compared."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import InputError
from natadv_core.io.files import read_bytes
from natadv_core.metrics.distribution import Spread, compare_sets, usual_resamples
from natadv_core.metrics.feature_extractor import Extractor
from natadv_core.runtime.cache import Cache

FORMAT = 1
SUFFIX = ".npz"
_BATCH = 16
_STATISTICS = 1  # raise it when `compare_sets` changes, or the cache will answer for it


@dataclass(frozen=True)
class FeatureSet:
    """A row of features per image, and the extractor that made them."""

    values: Floats
    name: str
    """The extractor's."""
    fingerprint: str

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez(
            file,
            format=FORMAT,
            features=self.values,
            extractor=self.name,
            fingerprint=self.fingerprint,
        )
        return file.getvalue()

    @classmethod
    def load(cls, path: Path) -> FeatureSet:
        foreign = InputError(f"{path} holds no natadv features; make it with `save_features=`")
        try:
            saved = np.load(io.BytesIO(read_bytes(path)))
            if saved["format"] != FORMAT:
                raise InputError(f"{path} is in a newer format; upgrade natadv")
            values = saved["features"].astype(np.float32)
            found = cls(values, str(saved["extractor"]), str(saved["fingerprint"]))
        except (ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
            raise foreign from error
        if values.ndim != 2 or not np.isfinite(values).all():
            raise foreign
        return found


class FeatureCollector:
    """`look_up` runs on worker threads; `gather` sends what they did not find to the network."""

    def __init__(self, extractor: Extractor, cache: Cache) -> None:
        self._extractor, self._cache = extractor, cache

    def look_up(self, sample: Sample) -> tuple[str, bytes | Pixels]:
        key = f"{self._extractor.fingerprint} {sample.digest}"
        return key, self._cache.get(key) or self._extractor.prepare.shrink(sample.pixels)

    def gather(self, looked_up: Iterable[tuple[str, bytes | Pixels]]) -> FeatureSet:
        keys, known, waiting = [], dict[str, bytes](), dict[str, Pixels]()
        for key, found in looked_up:
            keys.append(key)
            if isinstance(found, bytes):
                known[key] = found
            elif key not in known:
                waiting[key] = found
            if len(waiting) == _BATCH:
                known |= self._extract(waiting)
                waiting.clear()
        known |= self._extract(waiting)
        # In order of content, so that resampling does not depend on names or on the order given.
        values = np.array([np.frombuffer(known[key], np.float32) for key in sorted(keys)])
        return FeatureSet(values, self._extractor.name, self._extractor.fingerprint)

    def _extract(self, images: dict[str, Pixels]) -> dict[str, bytes]:
        if not images:
            return {}
        rows = self._extractor(list(images.values()))
        entries = {key: row.tobytes() for key, row in zip(images, rows, strict=True)}
        self._cache.put(entries)
        return entries


def distance(
    a: FeatureSet, b: FeatureSet, *, resamples: int | None, seed: int, cache: Cache, spread: Spread
) -> Record:
    """The record of `natadv fid`."""
    resamples = resamples or usual_resamples(a.values, b.values)
    contents = [hashlib.sha256(side.values.tobytes()).hexdigest() for side in (a, b)]
    key = f"statistics {_STATISTICS} {contents} {a.values.shape} {resamples} {seed}"
    if (stored := cache.get(key)) is None:
        stored = json.dumps(compare_sets(a.values, b.values, resamples, seed, spread)).encode()
        cache.put({key: stored})
    record: Record = json.loads(stored)
    recipe = {"extractor": a.name, "fingerprint": a.fingerprint, "seed": seed}
    return record | {"count_a": len(a.values), "count_b": len(b.values)} | recipe
