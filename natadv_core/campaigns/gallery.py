"""The most telling failures of a check, each with the command that reproduces it."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import cv2

from natadv_core.arrays import Pixels
from natadv_core.campaigns.campaign import Examined
from natadv_core.campaigns.catalog import CATALOG
from natadv_core.campaigns.examiner import Examiner
from natadv_core.campaigns.findings import Failure
from natadv_core.campaigns.kit import Kit
from natadv_core.choices import LEGIBLE
from natadv_core.perturbations.scene import shrink

_EXHIBITS = 24
_Entry: TypeAlias = tuple[float, Failure, Examined]


@dataclass(frozen=True)
class Exhibit:
    id: str
    model: str
    attack: str
    label: str
    read_as: str
    failure: Failure
    before: Pixels
    after: Pixels
    command: str


class Gallery:
    """For each model and attack, it keeps a few classes' clearest photos that little change fooled.

    `flags` are the options of the check that a command has to repeat.
    """

    def __init__(self, kit: Kit, flags: Sequence[str], mask: str | None) -> None:
        self._kit, self._flags, self._mask = kit, flags, mask
        self._each = max(1, round(_EXHIBITS / len(kit.models) / len(kit.plan.strengths)))
        self._kept = defaultdict[tuple[str, int], list[_Entry]](list)

    def add(self, examined: Examined) -> None:
        thumbnail = shrink(examined.sample.pixels, (64, 64))
        clarity = float(abs(cv2.Laplacian(thumbnail, cv2.CV_32F)).mean())
        for model, reading in enumerate(examined.finding.readings):
            for name, ordeal in reading.ordeals.items():
                if failure := ordeal.failure:
                    rung = self._kit.plan.strengths[name].index(failure.strength)
                    kept = [*self._kept[name, model], (clarity / (2 + rung), failure, examined)]
                    by_class: dict[int, _Entry] = {}
                    for entry in sorted(kept, key=lambda entry: -entry[0]):
                        by_class.setdefault(entry[2].finding.readings[model].truth, entry)
                    self._kept[name, model] = list(by_class.values())[: self._each]

    def exhibits(self, examiner: Examiner) -> Iterator[Exhibit]:
        chosen = (
            (name, model, failure, examined)
            for name in self._kit.plan.strengths
            for model in range(len(self._kit.models))
            for _, failure, examined in self._kept[name, model]
        )
        for number, (name, model, failure, examined) in enumerate(chosen, 1):
            sample, classes = examined.sample, examiner.classifiers[model].classes.names
            yield Exhibit(
                sample.id,
                self._kit.names[model],
                name,
                classes[examined.finding.readings[model].truth],
                classes[failure.read],
                failure,
                sample.pixels,
                examiner.replay(sample, name, failure.strength, model),
                self._command(examined, name, model, failure.strength, number),
            )

    def _command(
        self, examined: Examined, name: str, model: int, strength: float, number: int
    ) -> str:
        kit, plan, source = self._kit, self._kit.plan, examined.source
        tool, *options = CATALOG[name].command.format(strength).split()
        path, mask = source.path or examined.sample.id, self._mask or source.mask_path
        words = ["natadv", tool, f"./{path}" if path.startswith("-") else path, *options]
        words += [f"--label={examined.sample.label}", f"--model={kit.models[model].given}"]
        words += [*self._flags, f"--budget={plan.budget}"]
        words += [f"--seed={plan.seed}"] * (plan.seed != 0)
        words += [f"--min-legibility={plan.min_legibility}"] * (plan.min_legibility != LEGIBLE)
        words += [f"--generator={kit.generator}"] * (name == "wear" and kit.generator is not None)
        words += [f"--defense={kit.defense.given}"] if kit.defense else []
        words += [f"--mask={mask}"] * (mask is not None and not CATALOG[name].whole_image)
        return " ".join(map(quoted, [*words, "-o", f"failure-{number}.png"]))


def quoted(word: str) -> str:
    """One word for a shell, made of printable characters."""
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"
