"""What a worker keeps of each image, since every epoch brings the same ones again."""

import math
import os
import zlib
from dataclasses import dataclass, replace

import numpy as np

from natadv_core.api import networks
from natadv_core.arrays import Pixels
from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.camera import Light
from natadv_core.imaging.resize import shrink

_MOST_KEPT = 60_000  # at about 2 KB each
_SHADE_SIZE = (12, 12)


@dataclass(frozen=True, slots=True)
class _Measured:
    packed_mask: bytes
    light: Light
    blur: float


_kept: dict[str, _Measured | None] = {}
"""By the image's digest. None where there is no sign."""


def sign_in(pixels: Pixels) -> SignImage | None:
    """It is the same whether or not the image was seen before."""
    sample = Sample(pixels)
    measured = _kept[sample.digest] if sample.digest in _kept else _measure(sample)
    if len(_kept) < _MOST_KEPT:
        _kept[sample.digest] = measured
    if measured is None:
        return None
    bits, shape = np.frombuffer(zlib.decompress(measured.packed_mask), np.uint8), pixels.shape[:2]
    sign = SignImage(pixels, np.unpackbits(bits, count=math.prod(shape)).reshape(shape).view(bool))
    vars(sign).update(light=measured.light, blur=measured.blur)  # its cached properties
    return sign


def _measure(sample: Sample) -> _Measured | None:
    if (mask := networks(os.getpid())[0].if_any(sample)) is None:
        return None
    sign = SignImage(sample.pixels, mask)
    light = replace(sign.light, shade=shrink(sign.light.shade, _SHADE_SIZE))
    return _Measured(zlib.compress(np.packbits(mask).data), light, sign.blur)
