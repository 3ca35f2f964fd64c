"""Which mask a sample gets: the one given, the record's, its transparency, or a computed one."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from natadv_core.arrays import Mask, Pixels
from natadv_core.choices import MaskKind
from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.errors import InputError, NoSignError
from natadv_core.imaging.codecs import decode_mask, is_cutout, to_mask
from natadv_core.io.counterparts import Counterparts
from natadv_core.masks.in_box import mask_in_box
from natadv_core.masks.leaf import leaf_mask
from natadv_core.masks.shape import require_sign_shaped
from natadv_core.masks.sign import SignFinder

_FRAME_SIDE, _LEAST_SHARE = 400, 0.1


class Masker:
    """`given` is one mask for every image, or a folder of masks named like the images."""

    def __init__(self, given: Path | None = None, kind: MaskKind = "sign") -> None:
        self._kind = kind
        self._given = None if given is None else Counterparts(given, "mask", decode_mask)

    def __call__(self, sample: Sample) -> tuple[Sample, Mask]:
        """The sample with its mask attached, and that mask."""
        if (mask := self.supplied(sample)) is None:
            if (box := sample.box) and sample.window:
                mask = mask_in_box(sample.pixels, box, sample.window, self.computed)
            else:
                self.require_crop(sample)
                mask = self.computed(sample.pixels)
        return replace(sample, mask=mask), mask

    def sign(self, sample: Sample) -> tuple[Sample, SignImage]:
        """The sample with its mask, and the sign. In a frame, that is its window alone."""
        sample, mask = self(sample)
        if sample.window is None:
            return sample, SignImage(sample.pixels, mask)
        if not mask[sample.window].any():
            raise InputError("its mask lies outside its box; mend one of them")
        return sample, SignImage(sample.pixels[sample.window].copy(), mask[sample.window].copy())

    def require_crop(self, sample: Sample) -> None:
        """Refuse a whole scene without a box: a large, oblong photo that no sign fills."""
        short, long = sorted(sample.pixels.shape[:2])
        marked = sample.box or sample.mask is not None or sample.alpha is not None
        if (
            not marked
            and self._kind == "sign"
            and long >= 1.3 * short
            and self.is_frame(sample.pixels)
        ):
            raise NoSignError(
                "it is a whole frame, with no sign found that fills it; crop it to the sign, give "
                "its `box=` or its annotations, or use a detector as the model"
            )

    def is_frame(self, pixels: Pixels) -> bool:
        """Whether it is a large photo that no sign fills. One flat colour is no scene."""
        if max(pixels.shape[:2]) < _FRAME_SIDE or not pixels[::16, ::16].std(axis=(0, 1)).any():
            return False
        try:
            return bool(np.count_nonzero(mask := self._finder(pixels)) < _LEAST_SHARE * mask.size)
        except NoSignError:
            return True

    def if_any(self, sample: Sample) -> Mask | None:
        """The mask, or None if one had to be computed and there is no sign."""
        try:
            return self(sample)[1]
        except NoSignError:
            return None

    def supplied(self, sample: Sample) -> Mask | None:
        """The mask that the user gave in any way, if it is usable."""
        mask = sample.mask if self._given is None else self._given.of(sample)
        if mask is None and sample.alpha is not None and is_cutout(sample.alpha):
            mask = to_mask(sample.alpha)
        if mask is None:
            return None
        if mask.shape != sample.pixels.shape[:2]:
            ours, theirs = (f"{a.shape[1]}x{a.shape[0]}" for a in (mask, sample.pixels))
            raise InputError(f"the mask is {ours} but the image is {theirs}; give one of its size")
        if not mask.any():
            raise InputError("the mask is empty; paint the sign white, or leave it opaque")
        if self._kind == "sign":
            require_sign_shaped(mask)
        return mask

    def computed(self, pixels: Pixels) -> Mask:
        return leaf_mask(pixels) if self._kind == "leaf" else self._finder(pixels)

    @cached_property
    def _finder(self) -> SignFinder:
        return SignFinder()
