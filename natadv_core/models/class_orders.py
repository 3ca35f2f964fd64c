"""The orders in which training code may have put a data set's classes."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.errors import InputError
from natadv_core.models.labels import Classes, canonical, text_order


@dataclass(frozen=True)
class Order:
    """Names for a model's outputs, and the output that each image then belongs to."""

    names: tuple[str | int, ...] | None
    truths: Floats


def orders_to_try(
    count: int, given: Sequence[str | int] | None, labels: Sequence[str], classes: Collection[str]
) -> list[Order]:
    """Those that differ for the images' `labels`, the `given` names first.

    `count` is the number of outputs, and `classes` are all the labels in the data.
    """
    Classes(count, given)  # a wrong number of names is an error, whichever order fits
    orders, problem = dict[bytes, Order](), None
    for names in (given, *_sorted_names(count, given, classes)):
        try:
            truths = np.array([*map(Classes(count, names).index, labels)])
            orders.setdefault(truths.tobytes(), Order(tuple(names) if names else None, truths))
        except InputError as error:
            problem = problem or error
    if problem and not orders:
        few = given is None and len(set(map(canonical, classes))) < count
        aside = (
            f" (the images have {len(classes)} of its {count} classes, too few to show their order)"
        )
        raise InputError(f"{problem}{aside * few}") from problem
    return list(orders.values())


def _sorted_names(
    count: int, given: Sequence[str | int] | None, classes: Collection[str]
) -> Iterator[list[str]]:
    if all(canonical(name).isdecimal() for name in classes):
        yield [str(number) for number in text_order(count)]
    elif given is not None:  # listed by the numbers of the folders that it was trained on
        yield [str(given[number]) for number in text_order(count)]
    for names in ([str(name) for name in given or ()], classes):
        if len(names) == count:
            yield from (sorted(sorted(names), key=key) for key in (str, str.casefold, _by_numbers))


def _by_numbers(name: str) -> list[str | int]:
    """As file managers sort: 30 before 100."""
    parts = re.split("([0-9]+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
