"""Shell commands that a check's report gives: to see a failure again, or to remedy one."""

import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from natadv_core.choices import LEAST_LEAF, LEGIBLE
from natadv_core.perturbations.registry import GROUPS, REGISTRY

if TYPE_CHECKING:
    from natadv_core.check.config import CheckConfig
    from natadv_core.check.gallery import Exhibit
    from natadv_core.check.report import Test


@dataclass(frozen=True)
class Invocation:
    """How the check was called. Options are by name, and None where they were not given."""

    paths: list[str]
    label: str | None
    mask: Path | None
    spec: Mapping[str, Any]
    settings: Mapping[str, Any]
    out: Path | None

    def check(self, **changes: Any) -> str:
        """The same check, with some options changed."""
        options = {"label": self.label, "mask": self.mask, **self.spec, **self.settings, **changes}
        return _line("check", *map(_path, self.paths), *_flags(options))


class CheckCommands:
    """The `Commands` of a report."""

    def __init__(
        self, called: Invocation, config: CheckConfig, remake: str | None, detects: bool
    ) -> None:
        self._tool = "detect" if detects else "classify"
        self._called, self._config, self.remake_baseline = called, config, remake
        self._given = {name: m.given for name, m in zip(config.names, config.models, strict=True)}

    def reproduce(self, exhibit: Exhibit, number: int) -> str:
        if exhibit.image is None:
            return _line(self._tool, *self._sign(exhibit), *self._model(exhibit.failure.model))
        return f"{self._perturb(exhibit)} -o failure-{number}.png"

    def explain(self, exhibit: Exhibit) -> str:
        model = self._model(exhibit.failure.model)
        if exhibit.image is None:
            return _line("explain", *self._sign(exhibit), *model, "-o", "why.png")
        return f"{self._perturb(exhibit)} | {_line('explain', *model, '-o', 'why.png')}"

    def collect_failures(self) -> str:
        return self._called.check(failures="failures/")

    def resume(self) -> str:
        return self._called.check(out=self._called.out or "results/")

    def harden(self, test: Test, *, searched: bool) -> str:
        if self._tool == "detect":
            tool, *options = _command(test.attack, test.strength)
            return _line(
                tool,
                "TRAINING_SET",
                *options,
                *["--random"] * (tool == "leafgrid"),
                "--per-frame",
                "-o",
                "more-frames/",
            )
        kinds = {"wear": "adversarial" if searched else "wear", "leaves": "leaves"}
        kinds |= {name: group for group in ("cover", "weather") for name in GROUPS[group]}
        if kind := kinds.get(test.attack):
            return f"natadv train classifier TRAINING_SIGNS --augment {kind} -o runs/hardened"
        tool, *options = _command(test.attack, test.strength)
        return _line(tool, "TRAINING_SIGNS", *options, "--count", "3", "-o", "more-signs/")

    def summarise(self, model: str) -> str:
        called = self._called
        label = _flags({"label": called.label, "class_map": called.settings["class_map"]})
        return _line(
            self._tool, *map(_path, called.paths), *label, *self._model(model), "--summary"
        )

    def find_spec(self, model: str) -> str:
        given = self._given[model]
        labels, out = (
            _flags({"labels": self._called.spec["labels"]}),
            Path(given).with_suffix(".json"),
        )
        return _line("spec", _path(given), *map(_path, self._called.paths), *labels, "-o", str(out))

    def _sign(self, exhibit: Exhibit) -> list[str]:
        box = exhibit.failure.box and ",".join(f"{x:g}" for x in exhibit.failure.box)
        return [
            _path(exhibit.source.path or exhibit.failure.id),
            f"--label={exhibit.label}",
            *_flags({"box": box}),
        ]

    def _model(self, name: str, *, defended: bool = True) -> Iterator[str]:
        defense = self._config.defense.given if self._config.defense and defended else None
        reader, plan = self._config.reader, self._config.plan
        system = {"then": reader and reader.given, "confidence": plan.confidence, "iou": plan.iou}
        return _flags(
            {"model": self._given[name], **self._called.spec, "defense": defense, **system}
        )

    def _perturb(self, exhibit: Exhibit) -> str:
        image, config, plan = exhibit.image, self._config, self._config.plan
        assert image is not None
        entry = REGISTRY[image.attack]
        tool, *words = _command(image.attack, image.searched_at or image.strength)
        options: dict[str, Any] = {
            "seed": image.seed or None,
            "generator": config.generator if image.attack == "wear" else None,
            "mask": None if entry.whole_image else self._called.mask or exhibit.source.mask_path,
        }
        if image.searched is None:
            words += ["--random"] * (tool == "leafgrid")
            options["min_legibility"] = None if entry.whole_image else plan.min_legibility
        else:
            words += self._model(
                config.names[image.searched], defended=image.found_by != "unaware search"
            )
            options |= {"budget": plan.budget, "target": image.target}
            options["min_legibility"] = (
                None if plan.min_legibility == LEGIBLE else plan.min_legibility
            )
        return _line(tool, *self._sign(exhibit), *words, *_flags(options))


def _command(name: str, strength: float) -> list[str]:
    """The command that makes a perturbation at a strength."""
    options = {
        "damage": f"--alpha {strength}",
        "leafgrid": f"--ratios {LEAST_LEAF},{strength}",
        "cover": f"--kind {name} --strength {strength}",
        "weather": f"--kind {name} --severity {strength}",
    }
    command = REGISTRY[name].command
    return [command, *options.get(command, f"--strength {strength}").split()]


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None:
                yield f"--{name.replace('_', '-')}" + f"={value}" * (value is not True)


def _path(path: str) -> str:
    return f"./{path}" if path.startswith("-") and path != "-" else path


def _line(*words: str) -> str:
    return " ".join(map(_quoted, ("natadv", *words)))


def _quoted(word: str) -> str:
    """One word for a shell, made of printable characters."""
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"
