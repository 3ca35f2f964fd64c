"""From inputs to the signs to work on: one sample for each, with its box and the model's label."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

import numpy as np

from natadv_core.data.annotation import Annotation, Box, window_of
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import InputError
from natadv_core.imaging.codecs import image_size
from natadv_core.io import records
from natadv_core.io.files import reading
from natadv_core.io.sources import Source, amended, fail
from natadv_core.masks.in_box import polygon_mask
from natadv_core.models.detection.detector import Detector
from natadv_core.models.labels import canonical
from natadv_core.models.scorer import Scorer

# COCO's classes but for its stop sign, and what sign data sets mark besides.
_NOT_SIGNS = frozenset(
    """person bicycle car motorcycle airplane bus train truck boat trafficlight firehydrant
    parkingmeter bench bird cat dog horse sheep cow elephant bear zebra giraffe backpack umbrella
    handbag tie suitcase frisbee skis snowboard sportsball kite baseballbat baseballglove skateboard
    surfboard tennisracket bottle wineglass cup fork knife spoon bowl banana apple sandwich orange
    broccoli carrot hotdog pizza donut cake chair couch pottedplant bed diningtable toilet tv laptop
    mouse remote keyboard cellphone microwave oven toaster sink refrigerator book clock vase
    scissors teddybear hairdrier toothbrush pole rider van greenlight redlight""".split()  # noqa: SIM905
)
_DECODED_FRAMES = 4
type Unit = Literal["sign", "frame", "approach"]
"""What one source stands for. An approach is all the frames of one track."""


@dataclass
class Selection:
    """Call it with sources. `left_out` then counts the objects that it passed over, by cause."""

    model: Scorer | None = None
    class_map: Mapping[str, str | None] = field(default_factory=dict)
    least_side: float = 0
    """Smaller signs are left out. It is set for attacks, where a detector finds unmarked signs."""
    unit: Unit = "sign"
    label: str | None = None
    """It overrides the class of every sign."""
    left_out: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.class_map = {canonical(name): to for name, to in self.class_map.items()}
        self._decoded = lru_cache(_DECODED_FRAMES)(lambda load: load())
        self._unknown = dict[str, InputError | None]()

    def __call__(self, sources: Iterable[Source]) -> Iterator[Source]:
        tracks = defaultdict[str, list[Source]](list)
        for source in map(self._with_detections, sources):
            if source.annotations is None:
                yield amended(source, self._relabelled)
                continue
            objects = [self._object(source, own) for own in source.annotations]
            for name, error in self._unknown.items():  # each class is named once
                yield from [Source(f"class {name}", partial(fail, error))] if error else ()
                self._unknown[name] = None
            if self.unit == "frame":
                yield amended(source, lambda _, own=objects: {"annotations": own})  # type: ignore[misc]
                continue
            for own, annotation in zip(objects, source.annotations, strict=True):
                if "left_out" not in own:
                    sign = replace(
                        source,
                        load=partial(self._sign, source, own, annotation.fields),
                        mask_path=annotation.fields.get("mask"),
                    )
                    group = Sample(np.empty(0), annotation.fields | own).group
                    if self.unit == "approach" and group and _is_frame(source, annotation.box):
                        tracks[group].append(sign)
                    else:
                        yield sign
        yield from (replace(signs[0], load=partial(_approach, signs)) for signs in tracks.values())

    def _with_detections(self, source: Source) -> Source:
        """For a detector, a frame without annotations has its clean detections as the truth."""
        if (
            source.annotations is not None
            or not isinstance(self.model, Detector)
            or self.least_side == 0
        ):
            return source
        try:
            sample = self._decoded(source.load)
            if sample.box or "annotations" in sample.record:
                return replace(source, load=partial(self._decoded, source.load))
            found = self.model.records(self.model.detect(sample.pixels))
        except InputError as error:
            return replace(source, load=partial(fail, error))
        self.left_out["frames with no detection"] += not found
        return replace(source, annotations=[Annotation(tuple(d["box"]), d["label"]) for d in found])

    def _relabelled(self, record: Record) -> Record:
        to = self.label or self.class_map.get(canonical(str(record.get("label"))))
        return {} if to is None else {"label": to}

    def _object(self, source: Source, own: Annotation) -> Record:
        """As the record of a frame lists it."""
        label, cause = (self.label, None) if own.name is None else self._label(own.name, own.index)
        small = max(own.box[2] - own.box[0], own.box[3] - own.box[1]) < self.least_side
        if cause is None and small and _is_frame(source, own.box):
            cause = f"signs under {self.least_side:g} px"
        self.left_out.update([cause] if cause else [])
        fields: Record = {"label": label, "name": own.name, "index": own.index}
        fields |= {"left_out": cause, "polygons": own.polygons or None}
        return {"box": [round(x, 2) for x in own.box]} | {
            k: v for k, v in fields.items() if v is not None
        }

    def _label(self, name: str, index: int | None) -> tuple[str | None, str | None]:
        """The model's label for a class of the data, or else why it is left out."""
        key = next((k for k in (canonical(name), str(index)) if k in self.class_map), None)
        label = name if key is None else self.class_map[key]
        # Beside a class map, the data's own numbers would name other classes of the model.
        unmapped = key is None and bool(self.class_map)
        if label is None or (
            key is None and canonical(name) in _NOT_SIGNS and not self._reads(name)
        ):
            return None, "objects that are no signs"
        label = self.label or label
        try:
            if self.model:
                self.model.classes.index(label)
        except InputError as error:
            if not unmapped:
                cause = str(error).partition("; use one of")[0]
                advice = f"{cause} (`class_map=` joins the data's names to the model's)"
                self._unknown.setdefault(name, InputError(advice))
            return None, "signs of classes that the model lacks"
        return (
            (None, "signs of classes that the map lacks")
            if unmapped and name.isdecimal()
            else (label, None)
        )

    def _reads(self, name: str) -> bool:
        """Whether the model is one of signs that has a class of this name, such as a bicycle."""
        names = set(map(canonical, self.model.classes.names)) if self.model else set()
        return (
            canonical(name) in names
            and 2 * len(names & _NOT_SIGNS) < len(names)
            and "pole" not in name.lower()
        )

    def _sign(self, source: Source, own: Record, fields: Record) -> Sample:
        frame: Sample = self._decoded(source.load)
        if fields.keys() & {"mask", "original"}:  # a manifest's row names files of its own
            frame = records.from_record(frame.record | fields | {"image": source.path}, Path())
        else:
            frame = frame.with_fields(fields)
        return sign_in(frame, own)


def sign_in(frame: Sample, own: Record) -> Sample:
    """The frame as a sample of one of its objects. A polygon is its mask."""
    sign = frame.with_fields({key: own[key] for key in ("box", "label") if key in own})
    mask = polygon_mask(own["polygons"], frame.pixels.shape) if "polygons" in own else frame.mask
    return replace(sign, mask=mask) if sign.window or mask is not None else sign


def _is_frame(source: Source, box: Box) -> bool:
    """False if the image is a crop of the box already. Loading it will report any fault."""
    with suppress(InputError), reading(Path(source.path or "")) as file:
        width, height = image_size(file)
        return window_of(box, (height, width)) != (slice(0, height), slice(0, width))
    return True


def _approach(signs: list[Source]) -> Sample:
    frames = tuple(sign.load() for sign in signs)
    return replace(frames[0], approach=frames if len(frames) > 1 else ())
