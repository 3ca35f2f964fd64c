"""From results to the images of a review, and the order in which they are shown."""

import hashlib
import heapq
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

import numpy as np

from natadv_core.arrays import Pixels
from natadv_core.attacks.selection import sign_in
from natadv_core.data.annotation import window_of
from natadv_core.data.sample import Record, Sample
from natadv_core.imaging.codecs import flattened
from natadv_core.imaging.resize import extent, shrink
from natadv_core.io.reviews import review_fingerprint


@dataclass(frozen=True)
class ReviewImage:
    """One sign, cut out of its result."""

    pixels: Pixels
    fingerprint: str
    photo: str
    """The fingerprint from before the perturbation."""
    sign: str
    """What the images of one physical sign share."""
    kind: str
    id: str
    label: str | None
    record: Record

    @property
    def side(self) -> int:
        return int(max(self.pixels.shape[:2]))


def field(record: Record, *keys: str) -> Any:
    """A nested field, or None. Other tools may have put anything in a record."""
    value: Any = record
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def signs_of(result: Sample) -> list[Sample]:
    """A frame whose signs were all perturbed at once holds several results."""
    objects = result.record.get("annotations")
    if result.box is not None or not isinstance(objects, list):
        return [result]
    return [
        sign_in(result, own).with_fields({"attack": own.get("attack", result.record.get("attack"))})
        for own in objects
        if isinstance(own, dict) and "box" in own and "left_out" not in own
    ]


def review_image(sample: Sample, side: int, *, real: bool = False) -> ReviewImage:
    """The sign with a small margin, at no more than `side` pixels."""
    window = sample.window
    if window is None and sample.mask is not None and sample.mask.any():
        rows, columns = extent(sample.mask.view(np.uint8))
        window = window_of((columns.start, rows.start, columns.stop, rows.stop), sample.mask.shape)
    alpha = None if sample.alpha is None else sample.alpha[window or ...]
    pixels = _fitted(flattened(sample.pixels[window or ...], alpha), side)
    original = sample.original_pixels()
    photo = review_fingerprint(sample if original is None else replace(sample, pixels=original))
    track = sample.with_fields({"id": sample.record.get("source", sample.id)}).group
    kind = "real" if real else str(field(sample.record, "attack", "name") or "clean")
    sign = f"s-{_hashed(track or photo)[:12]}"
    about = sample.id, sample.label, sample.record
    return ReviewImage(pixels.copy(), review_fingerprint(sample), photo, sign, kind, *about)


def chosen(images: Iterable[ReviewImage], count: int, seed: int) -> list[ReviewImage]:
    """At most `count` at random, without repeats, whatever order they come in."""

    def distinct() -> Iterator[ReviewImage]:
        seen = set[str]()
        for image in images:
            if image.fingerprint not in seen:
                seen.add(image.fingerprint)
                yield image

    return heapq.nsmallest(count, distinct(), lambda image: _hashed(f"{seed} {image.fingerprint}"))


def in_blind_order(images: Sequence[ReviewImage], seed: int, *, reading: bool) -> list[ReviewImage]:
    """At random, but the images of one sign are spread over the whole review.

    For `reading`, the least legible of them comes first, since a reviewer who has read a sign once
    knows it again by its backdrop.
    """
    by_sign, placed = defaultdict[str, list[ReviewImage]](list), list[tuple[float, ReviewImage]]()
    for image in sorted(images, key=lambda image: _hashed(f"{seed} order {image.fingerprint}")):
        by_sign[image.sign].append(image)
    for sign, own in by_sign.items():
        rng = random.Random(f"{seed} {sign}")
        for turn, image in enumerate(sorted(own, key=_legibility) if reading else own):
            placed.append(((turn + rng.random()) / len(own), image))
    return [image for _, image in sorted(placed, key=lambda pair: pair[0])]


def at_one_resolution(*sets: Sequence[ReviewImage]) -> list[ReviewImage]:
    """None finer than the coarsest set's median, so that sharpness does not tell the sets apart."""
    side = round(min(median(image.side for image in own) for own in sets))
    return [replace(image, pixels=_fitted(image.pixels, side)) for own in sets for image in own]


def _fitted(pixels: Pixels, side: int) -> Pixels:
    if (scale := side / max(pixels.shape[:2])) >= 1:
        return pixels
    return shrink(pixels, [max(1, round(length * scale)) for length in pixels.shape[1::-1]])


def _legibility(image: ReviewImage) -> float:
    value = field(image.record, "attack", "legibility")
    return value if isinstance(value, int | float) else 1


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
