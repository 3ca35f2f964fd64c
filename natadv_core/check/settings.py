"""A check's settings: from flags, else from natadv.toml or [tool.natadv], else the defaults."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from natadv_core.attacks.constraints import MAX_ADAPTIVE_QUERIES
from natadv_core.choices import DEFENSES, LEAST_SIGN, LEGIBLE
from natadv_core.errors import InputError
from natadv_core.io.files import read_text
from natadv_core.models.graph import BUNDLED
from natadv_core.perturbations.registry import GROUPS, REGISTRY, USUAL

Share = Annotated[float, Meta(ge=0, le=1)]
MOST_STRENGTHS = 20
_PART_OF_TIME = re.compile(
    r"(\d*\.?\d+) *(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"
)
_SECONDS = {"h": 3600, "m": 60, "s": 1}


class Plan(Struct, frozen=True):
    """All that decides the figures, besides the models and the images."""

    strengths: dict[str, tuple[float, ...]]
    budget: int
    draws: int
    min_legibility: float
    seed: int
    targets: tuple[tuple[str, str], ...] = ()
    """Pairs of a class and what it may never be read as. Each gets searches of its own."""
    confidence: float | None = None
    iou: float | None = None

    @property
    def cells(self) -> list[tuple[str, float]]:
        return [(name, strength) for name, ladder in self.strengths.items() for strength in ladder]


class AttackSettings(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """An `[attack.NAME]` table."""

    strengths: list[float] | None = None
    min_accuracy: Share | None = None
    min_worst_accuracy: Share | None = None


class ClassSettings(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """A `[class.NAME]` table."""

    min_accuracy: Share | None = None
    min_clean_accuracy: Share | None = None
    min_worst_accuracy: Share | None = None

    @property
    def any_floor(self) -> bool:
        return any(msgspec.structs.astuple(self))


class Settings(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """Everything that a user can set for a check. docs/check.md describes each key."""

    model: tuple[str, ...] = ("gtsrb",)
    baseline: str | None = None
    reviewed: tuple[str, ...] = ()
    time: str | float | None = None
    fail_fast: bool = False
    generator: str | None = None
    defense: str | None = None
    then: str | None = None
    confidence: Share | None = None
    iou: Share | None = None
    min_size: Annotated[int, Meta(ge=1)] = LEAST_SIGN
    attacks: list[str] | None = None
    budget: Annotated[int, Meta(ge=2, le=MAX_ADAPTIVE_QUERIES)] = 50
    draws: Annotated[int, Meta(ge=1, le=100)] = 3
    min_legibility: Share = LEGIBLE
    seed: int = 0
    min_accuracy: Share | None = None
    min_clean_accuracy: Share | None = None
    min_worst_accuracy: Share | None = None
    min_class_accuracy: Share | None = None
    critical: list[str | int | tuple[str | int, str | int]] = []
    attack: dict[str, AttackSettings] = {}
    classes: dict[str, ClassSettings] = msgspec.field(default={}, name="class")

    @property
    def seconds(self) -> float | None:
        """The time limit. A bare number is in seconds."""
        if self.time is None:
            return None
        text = re.sub(r"^[\d.]+$", r"\g<0>s", str(self.time).strip().lower())
        total = sum(float(n) * _SECONDS[unit[0]] for n, unit in _PART_OF_TIME.findall(text))
        if _PART_OF_TIME.sub("", text) or not 1 <= total <= 30 * 24 * 3600:
            raise InputError(
                f"`time=` takes 1 second to 30 days, as 90s, 5m or 1h30m, not {self.time!r}"
            )
        return total

    @property
    def judges_searches(self) -> bool:
        """Whether any rule rests on what the searches find."""
        floors = [own.min_worst_accuracy for own in self.attack.values()]
        floors += [own.min_worst_accuracy for own in self.classes.values()]
        return any((self.baseline, self.critical, self.min_worst_accuracy, *floors))

    @property
    def has_rules(self) -> bool:
        floors = (self.min_accuracy, self.min_clean_accuracy, self.min_class_accuracy)
        own = [table.min_accuracy for table in self.attack.values()]
        return self.judges_searches or any(
            (*floors, *own, *(c.any_floor for c in self.classes.values()))
        )

    def critical_misreadings(self) -> Iterator[tuple[str, str | None]]:
        """A class, and what it may never be read as. None stands for every other class."""
        for entry in self.critical:
            label, *rest = (
                map(str, entry) if isinstance(entry, tuple) else str(entry).split("->", 1)
            )
            yield label.strip(), rest[0].strip() if rest else None

    def plan(self) -> Plan:
        chosen = _expanded(USUAL if self.attacks is None else self.attacks)
        if not chosen:
            raise InputError(f"no attack is chosen; choose from {', '.join(REGISTRY)}")
        ladders = {name: self._ladder(name) for name in REGISTRY if name in chosen}
        pairs = {(label, read_as) for label, read_as in self.critical_misreadings() if read_as}
        return Plan(
            ladders,
            self.budget,
            self.draws,
            self.min_legibility,
            self.seed,
            tuple(sorted(pairs)),
            self.confidence,
            self.iou,
        )

    def _ladder(self, name: str) -> tuple[float, ...]:
        given, (least, high) = (
            self.attack.get(name, AttackSettings()).strengths,
            REGISTRY[name].limits,
        )
        low = max(least, 0.001)
        ladder = tuple(
            sorted(set(map(float, REGISTRY[name].strengths if given is None else given)))
        )
        if not 0 < len(ladder) <= MOST_STRENGTHS or not all(low <= s <= high for s in ladder):
            raise InputError(f"{name} takes 1 to {MOST_STRENGTHS} strengths, from {low} to {high}")
        return ladder


def load_settings(
    file: Path | None, flags: Mapping[str, Any], strengths: Mapping[str, list[float]]
) -> Settings:
    """A flag overrides its key in the file, under an attack too. A class keeps its own floors."""
    fields = _read(file)
    given = {key.replace("_", "-"): value for key, value in flags.items() if value is not None}
    tables = sorted(fields.get("attack", {}).items(), key=lambda table: table[0] not in GROUPS)
    flagged = [(name, {"strengths": ladder}) for name, ladder in strengths.items()]
    chosen = _expanded((fields | given).get("attacks", USUAL))
    for group, _ in flagged + ([] if "attacks" in given else tables):
        if chosen and set(_expanded([group])).isdisjoint(chosen):
            raise InputError(f"{group} has settings but would not run; add it to the attacks")
    attacks: dict[str, dict[str, Any]] = {}
    for group, own in tables + flagged:
        for name in _expanded([group]):
            attacks[name] = attacks.get(name, {}) | {k: v for k, v in own.items() if k not in given}
    return _validated(fields | given | {"attack": attacks}, "")


def _validated(fields: Mapping[str, Any], origin: str) -> Settings:
    try:
        return msgspec.convert(fields, Settings, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`")
        raise InputError(f"{origin}{problem}; the help of `natadv check` lists the keys") from error


def _expanded(names: list[str] | tuple[str, ...]) -> list[str]:
    words = " ".join(names).lower().replace(",", " ").split()
    for word in words:
        if word not in REGISTRY and word not in GROUPS:
            raise InputError(
                f"{word!r} is no attack; choose from {', '.join([*REGISTRY, *GROUPS])}"
            )
    return [name for word in words for name in GROUPS.get(word, (word,))]


def _read(given: Path | None) -> dict[str, Any]:
    """Paths in the file start from its folder."""
    usual = (path for path in (Path("natadv.toml"), Path("pyproject.toml")) if path.exists())
    if (file := given or next(usual, None)) is None:
        return {}
    try:
        content = tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file} is not valid TOML ({error}); mend it") from error
    if file.name == "pyproject.toml" or list(content) == ["tool"]:
        tools = content.get("tool")
        content = tools.get("natadv") if isinstance(tools, dict) else None  # type: ignore[assignment]
        if content is None and given is None and file.name == "pyproject.toml":
            return {}
        if not isinstance(content, dict):
            raise InputError(f"{file} has no [tool.natadv] table; add one")
    if not (fields := _kebab(content, file)):
        raise InputError(f"{file} sets nothing for natadv; add the rules, or remove it")
    for key in fields.keys() & {"model", "attacks", "critical", "reviewed"}:
        fields[key] = fields[key] if isinstance(fields[key], list) else [fields[key]]
    settings = _validated(fields, f"{file}: ")
    fields["model"] = [m if m in BUNDLED else str(file.parent / m) for m in settings.model]
    fields["reviewed"] = [str(file.parent / path) for path in settings.reviewed]
    paths = {"baseline", "generator"} | ({"defense"} if settings.defense not in DEFENSES else set())
    paths |= {"then"} if settings.then not in BUNDLED else set()
    for key in fields.keys() & paths:
        fields[key] = str(file.parent / fields[key])
    return fields


def _kebab(table: dict[str, Any], file: Path) -> dict[str, Any]:
    keys = [key.lower().replace("_", "-") for key in table]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f"{file} sets {twice[0]} twice, in two spellings; keep one")
    fields = dict(zip(keys, table.values(), strict=True))
    for key, value in fields.items():
        if isinstance(value, dict) and key == "class":  # its keys are the user's class names
            fields[key] = {
                n: _kebab(v, file) if isinstance(v, dict) else v for n, v in value.items()
            }
        elif isinstance(value, dict):
            fields[key] = _kebab(value, file)
    return fields
