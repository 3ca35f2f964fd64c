"""The classes that reviewers choose from: one list for all images, so that it hints at none."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from natadv_core.arrays import Pixels
from natadv_core.errors import InputError, naming
from natadv_core.models.labels import Classes, canonical
from natadv_core.reports.review.images import ReviewImage, field

_CURE = "give the class names with `model=` or `labels=`"


class ReviewClasses:
    """The true class of each image, by name, among the `given` classes or those in the records.

    A record names only its model's top classes. Where all of them are among the `usual` ones, under
    the same indices, that list completes them. `relabelled` says that the user has overridden the
    labels, which then count for more than the true class that a record names.
    """

    def __init__(
        self,
        images: Sequence[ReviewImage],
        given: Sequence[str] | None,
        usual: Sequence[str] = (),
        *,
        relabelled: bool = False,
    ) -> None:
        self._by_index = defaultdict[str, set[str]](set)
        for index, name in (pair for image in images for pair in _named_classes(image)):
            self._by_index[index].add(name)
        complete = {str(index): {name} for index, name in enumerate(usual)}
        agrees = self._by_index and all(complete.get(i) == own for i, own in self._by_index.items())
        given = given or (usual if agrees else None)
        known = given or sorted(set().union(*self._by_index.values()))
        self._known, self._complete = Classes(len(known), known, joined=True), given is not None
        self._names, self._relabelled = {canonical(name): name for name in known}, relabelled
        self._takes_indices = not all(map(str.isdecimal, self._names))
        self.truths = dict[str, str]()
        """By fingerprint."""
        for image in images:
            with naming(image.id):
                self.truths[image.fingerprint] = self._listed(self._truth(image))
        self.examples = dict[str, Pixels]()

    def add_examples(self, signs: Iterable[ReviewImage], shown: Sequence[ReviewImage]) -> None:
        """The clearest of each class, but never a sign under review, which could be recognised."""
        barred, best = {own for i in shown for own in (i.photo, i.sign)}, dict[str, ReviewImage]()
        for sign in signs:
            with naming(sign.id):
                name = self._listed(self._truth(sign))
            if barred.isdisjoint((sign.photo, sign.sign)):
                best[name] = max(best.get(name, sign), sign, key=_clarity)
        self.examples = {name: sign.pixels for name, sign in best.items()}

    def names(self) -> list[str]:
        """In alphabetical order, with 20 before 100."""
        if len(self._names) < 2:
            raise InputError(f"only one class is known, which leaves nothing to ask; {_CURE}")
        return sorted(self._names.values(), key=_alphabetical)

    def _listed(self, name: str) -> str:
        return self._names.setdefault(canonical(name), name)

    def _truth(self, image: ReviewImage) -> str:
        if not self._relabelled and (recorded := _recorded_truth(image)) is not None:
            if not self._complete or canonical(recorded) in self._names:
                return recorded
            label = image.label or recorded
        elif (label := image.label or "") == "":
            raise InputError("it has no label; sort the signs into folders by class")
        key = canonical(label)
        if self._complete:
            return self._known.names[self._known.index(label)]
        if not key.isdecimal():
            with suppress(InputError):
                return self._known.names[self._known.index(label)]
        elif self._takes_indices and key not in self._names:
            if len(self._by_index[key]) != 1:
                raise InputError(f"the records do not tell which sign class {label} is; {_CURE}")
            return min(self._by_index[key])
        return label


def _named_classes(image: ReviewImage) -> Iterator[tuple[str, str]]:
    """The index and name of each class that the record mentions."""
    top = field(image.record, "prediction", "top")
    for own in (*(top if isinstance(top, list) else ()), field(image.record, "attack", "clean")):
        if field(own, "label") is not None:
            yield str(field(own, "index")), str(own["label"])


def _recorded_truth(image: ReviewImage) -> str | None:
    """Without a label, an attack takes the clean reading for the truth."""
    name, clean = field(image.record, "failure", "label"), field(image.record, "attack", "clean")
    if name is None and field(clean, "correct") is not False:
        name = field(clean, "label")
    return None if name is None else str(name)


def _clarity(sign: ReviewImage) -> float:
    """Its size times the contrast of its middle, where the symbol is and no bright sky."""
    rows, columns = (slice(side // 3, side - side // 3) for side in sign.pixels.shape[:2])
    return sign.side * float(sign.pixels[rows, columns].std(axis=(0, 1)).mean())


def _alphabetical(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(9), name.casefold())
