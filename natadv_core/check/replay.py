"""What a report keeps of one sign, so that an unchanged model need not be searched again."""

import zlib
from contextlib import suppress

import msgspec

from natadv_core.check.config import fingerprint
from natadv_core.check.findings import FailingImage
from natadv_core.data.sample import Sample

_MOST_BYTES = 2**26


def inputs_fingerprint(sample: Sample) -> str:
    """Of all that a sign's findings depend on, besides the models and settings."""
    planes = (b"" if plane is None else plane.tobytes() for plane in (sample.mask, sample.alpha))
    return fingerprint(sample.identity, sample.label or "", *planes)


def to_replay(sample: Sample, images: list[FailingImage]) -> bytes:
    """A draw needs no parameters, since its seed gives them."""
    kept = [
        msgspec.structs.replace(image, parameters=b"") if image.found_by == "draw" else image
        for image in images
    ]
    return zlib.compress(msgspec.msgpack.encode((inputs_fingerprint(sample), kept)))


def from_replay(sample: Sample, data: bytes | None) -> list[FailingImage] | None:
    """None if it is damaged, or of other inputs. The sign is then searched in full."""
    with suppress(zlib.error, msgspec.DecodeError):
        plain = zlib.decompressobj().decompress(data or b"", _MOST_BYTES)
        inputs, images = msgspec.msgpack.decode(plain, type=tuple[str, list[FailingImage]])
        if inputs == inputs_fingerprint(sample):
            return images
    return None
