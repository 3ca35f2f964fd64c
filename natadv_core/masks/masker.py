"""Which mask a sample gets: the one given, the record's, its transparency, or a computed one."""

import threading
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath

from natadv_core.arrays import Mask
from natadv_core.choices import MaskKind
from natadv_core.errors import InputError
from natadv_core.files import read_bytes
from natadv_core.masks.leaf import leaf_mask
from natadv_core.masks.sign import SignFinder
from natadv_core.runtime import Runtime
from natadv_core.sample import Sample
from natadv_core.streams.images import decode_mask, is_cutout, to_mask
from natadv_core.streams.sources import image_files


class Masker:
    """`given` is one mask for every image, or a folder of masks named like the images."""

    def __init__(
        self, runtime: Runtime, given: Path | None = None, kind: MaskKind = "sign"
    ) -> None:
        self._runtime, self._given, self._kind = runtime, given, kind
        self._single = _read(given) if given and not given.is_dir() else None
        self._by_stem: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path in image_files(given) if given and given.is_dir() else ():
            self._by_stem[path.relative_to(given or "").with_suffix("").parts].append(path)
        self._finder: SignFinder | None = None
        self._loading = threading.Lock()

    def __call__(self, sample: Sample) -> tuple[Sample, Mask]:
        """The sample with its mask attached, and that mask."""
        mask = self._choose(sample)
        if mask.shape != sample.pixels.shape[:2]:
            ours, theirs = (f"{a.shape[1]}x{a.shape[0]}" for a in (mask, sample.pixels))
            raise InputError(f"the mask is {ours} but the image is {theirs}; give one of its size")
        if not mask.any():
            raise InputError("the mask is empty; paint the sign white, or leave it opaque")
        return replace(sample, mask=mask), mask

    def _choose(self, sample: Sample) -> Mask:
        if self._given is not None:
            return self._from_folder(sample.id) if self._single is None else self._single
        if sample.mask is not None:
            return sample.mask
        if sample.alpha is not None and is_cutout(sample.alpha):
            return to_mask(sample.alpha)
        if self._kind == "leaf":
            return leaf_mask(sample.pixels)
        with self._loading:
            self._finder = self._finder or SignFinder(self._runtime)
        return self._finder(sample.pixels)

    def _from_folder(self, identity: str) -> Mask:
        """The mask whose path matches the longest tail of the image's, whatever the extension."""
        name = PurePosixPath(identity)
        parts = (*name.parts[:-1], name.stem)
        for start in range(len(parts)):
            if len(found := self._by_stem.get(parts[start:], [])) > 1:
                raise InputError(f"both {found[0]} and {found[1]} could be its mask; remove one")
            if found:
                return _read(found[0])
        raise InputError(f"{self._given} has no mask for it; add {'/'.join(parts)}.png there")


def _read(path: Path) -> Mask:
    data = read_bytes(path)
    try:
        return decode_mask(data)
    except InputError as error:
        raise InputError(f"mask {path}: {error}") from error
