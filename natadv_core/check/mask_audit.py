"""Refusing a user's mask that misses the sign. Nothing painted under it could fail a check."""

import numpy as np

from natadv_core.arrays import Mask, Pixels
from natadv_core.attacks.oracle import ImageOracle
from natadv_core.errors import InputError, NoSignError
from natadv_core.masks.masker import Masker

_LEAST_OVERLAP = 0.5  # of the sign that the segmenter finds
_LEAST_AREA = 0.1  # of the image, where it finds none


def require_on_the_sign(pixels: Pixels, mask: Mask, masker: Masker, oracle: ImageOracle) -> None:
    """Masks are often given because the segmenter errs, so the model settles a disagreement.

    The mask stands if hiding it harms the model's reading more than hiding the other place does.
    """
    try:
        found = masker.computed(pixels)
        other, agreed = found & ~mask, mask[found].mean() >= _LEAST_OVERLAP
    except NoSignError:
        other, agreed = ~mask, mask.mean() >= _LEAST_AREA
    if agreed or oracle.already_wrong:
        return
    grey = pixels.mean(axis=(0, 1)).astype(np.uint8)
    own, rival = (oracle.score(np.where(part[..., None], grey, pixels)) for part in (mask, other))
    if own.margin >= rival.margin:
        raise InputError(
            "its mask misses most of the sign that the model reads; give this image's own mask, "
            "over the whole sign, or none"
        )
