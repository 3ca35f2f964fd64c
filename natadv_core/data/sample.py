"""A sample: one image and everything that travels with it."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from natadv_core.arrays import Mask, Pixels
from natadv_core.data.annotation import Box, Window, to_box, window_of
from natadv_core.errors import InputError
from natadv_core.imaging.codecs import decode_image, encode_png

type Record = dict[str, Any]

PIXEL_FIELDS = (
    "prediction",
    "attack",
    "failure",
    "edges",
    "compare",
    "survival",
    "sweep",
    "explanation",
    "detections",
    "approach",
    "unchanged",
)
"""Record fields that are true only of the pixels they were measured on."""

_GROUP_FIELDS = ("group", "track", "trackid", "groupid", "origintrack")
# GTSRB has at most 75 tracks of 30 frames in a class. Its own files are track_frame.ppm, and
# copies in other formats put the class first.
_GTSRB_FRAME = re.compile(r"((?:.*/)?(?:(000[0-4]\d)_)?000[0-7]\d)_000[0-2]\d\.(\w+)")


@dataclass(frozen=True)
class Sample:
    """One image, with its record, and its transparency, mask and original if it has them."""

    pixels: Pixels
    record: Record = field(default_factory=dict)
    alpha: Pixels | None = None
    mask: Mask | None = None
    original: bytes | None = None
    """The image before any perturbation. It stays an encoded PNG, since few tools look at it."""
    approach: tuple[Sample, ...] = ()
    """All the frames of this physical sign, where they are to be perturbed together."""

    @property
    def id(self) -> str:
        return str(self.record.get("id", ""))

    @property
    def label(self) -> str | None:
        label = self.record.get("label")
        return None if label is None or label == "" else str(label)

    @property
    def group(self) -> str | None:
        """What frames of one physical sign share: a `group` or `track`, or GTSRB's track."""
        fields = {re.sub("[ _.-]", "", key).casefold(): v for key, v in self.record.items()}
        given = next((fields[n] for n in _GROUP_FIELDS if fields.get(n) not in (None, "")), None)
        if given is None and (frame := _GTSRB_FRAME.fullmatch(self.id)):
            track, prefix, suffix = frame.groups()
            own_class = prefix == (self.label or "").zfill(5) if prefix else suffix == "ppm"
            given = track if own_class else None
        return None if given is None else f"{self.label}/{given}"

    @property
    def box(self) -> Box | None:
        return None if self.record.get("box") is None else to_box(self.record["box"])

    @cached_property
    def window(self) -> Window | None:
        """Where the sign lies, with a margin. None if the image is a crop of it already."""
        window = self.box and window_of(self.box, self.pixels.shape)
        return window if window and self.pixels[window].shape != self.pixels.shape else None

    def cropped(self) -> Sample:
        """The sign alone, out of its frame."""
        if (window := self.window) is None:
            return self
        alpha, mask = (None if a is None else a[window].copy() for a in (self.alpha, self.mask))
        before = self.original_pixels()
        original = None if before is None else encode_png(before[window], alpha)
        return Sample(
            self.pixels[window].copy(), self.record | {"box": None}, alpha, mask, original
        )

    def pasted(self, image: Pixels) -> Pixels:
        """The frame with its window changed. An image of the frame's size is that already."""
        if self.window is None or image.shape == self.pixels.shape:
            return image
        frame = self.pixels.copy()
        frame[self.window] = image
        return frame

    @property
    def identity(self) -> str:
        """A fingerprint of the sign: its image, and in a frame its place."""
        return f"{self.digest} {self.box}" if self.window else self.digest

    @cached_property
    def digest(self) -> str:
        """A fingerprint of the colours. It seeds random draws and exposes edited images."""
        hasher = hashlib.sha256(repr(self.pixels.shape).encode())
        hasher.update(np.ascontiguousarray(self.pixels).data)
        return hasher.hexdigest()[:16]

    def rng(self, seed: int, purpose: str, variant: int | None = None) -> np.random.Generator:
        """A generator that depends on its arguments and the pixels, and on nothing else."""
        key = f"{seed} {variant or 1} {self.identity} {purpose}"
        return np.random.default_rng(int.from_bytes(hashlib.sha256(key.encode()).digest()))

    def labelled(self) -> Sample:
        if self.label is None:
            raise InputError(
                "it has no label; sort the signs into folders by class, or use `label=`"
            )
        return self

    def original_pixels(self) -> Pixels | None:
        pixels = decode_image(self.original)[0] if self.original else None
        if pixels is not None and pixels.shape != self.pixels.shape:
            raise InputError("its original has another size; perturb it again")
        return pixels

    def with_fields(self, fields: Record) -> Sample:
        return replace(self, record=self.record | fields)

    def repainted(self, pixels: Pixels) -> Sample:
        """The same sample with other pixels, less the fields that described the old ones."""
        record = {key: value for key, value in self.record.items() if key not in PIXEL_FIELDS}
        return replace(self, pixels=pixels, record=record)

    def remembering_original(self) -> Sample:
        """Keep the present pixels as the original, unless an earlier tool has kept one."""
        kept = encode_png(self.pixels, self.alpha) if self.original is None else self.original
        return replace(self, original=kept)

    def forgetting_original(self) -> Sample:
        """For a result whose original nobody will read, so that none is encoded."""
        return replace(self, original=b"")
