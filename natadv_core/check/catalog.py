"""The perturbations that a check can run, and the strengths at which it does by default."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import get_args

from natadv_core.attacks.adaptive import Effort
from natadv_core.choices import LEAF_SPECIES, LEAST_LEAF, MAX_ALPHA, MAX_SEVERITY, WeatherKind
from natadv_core.perturbations.base import Perturbation
from natadv_core.perturbations.laser import Laser
from natadv_core.perturbations.leaves.leaf import Leaf
from natadv_core.perturbations.leaves.perturbation import Leaves
from natadv_core.perturbations.recolor import Recolour
from natadv_core.perturbations.reflect import Reflection
from natadv_core.perturbations.shadow import Shadow
from natadv_core.perturbations.wear.choice import make_wear
from natadv_core.perturbations.wear.generator import WearGenerator
from natadv_core.perturbations.weather import Weather


@dataclass(frozen=True)
class Entry:
    build: Callable[[float, WearGenerator], Perturbation]
    strengths: tuple[float, ...]
    measure: str
    """What a strength is."""
    command: str
    """The natadv command that runs the same attack, with {} for the strength."""
    limits: tuple[float, float] = (0.001, 1)
    effort: Effort = "first"
    whole_image: bool = False


@cache
def _species() -> list[Leaf]:
    return [Leaf.load(name) for name in LEAF_SPECIES]


def _weather(kind: WeatherKind) -> Entry:
    return Entry(
        lambda severity, _: Weather(severity, kind),
        (1, 3, 5),
        "severity",
        f"weather --kind {kind} --severity {{}}",
        (0.001, MAX_SEVERITY),
        whole_image=True,
    )


CATALOG = {
    "wear": Entry(
        lambda alpha, generator: make_wear(generator, alpha),
        (0.4, 0.8, 1.5),
        "alpha",
        "damage --alpha {}",
        (0.001, MAX_ALPHA),
    ),
    "leaves": Entry(
        lambda ratio, _: Leaves(_species(), (LEAST_LEAF, ratio)),
        (0.05, 0.1, 0.2),
        "area ratio",
        f"leafgrid --ratios {LEAST_LEAF},{{}}",
        (LEAST_LEAF, 1),
        effort="smaller",
    ),
    "shadow": Entry(lambda s, _: Shadow(s), (0.2, 0.4, 0.6), "darkness", "shadow --strength {}"),
    "laser": Entry(lambda s, _: Laser(s), (0.1, 0.25, 0.5), "intensity", "laser --strength {}"),
    "reflect": Entry(
        lambda s, _: Reflection(s), (0.1, 0.25, 0.5), "opacity", "reflect --strength {}"
    ),
    "recolor": Entry(lambda s, _: Recolour(s), (0.25, 0.5, 1), "blend", "recolor --strength {}"),
} | {kind: _weather(kind) for kind in get_args(WeatherKind)}

GROUPS = {"weather": get_args(WeatherKind), "all": tuple(CATALOG)}
USUAL = tuple(name for name in CATALOG if name != "recolor")  # nature does not repaint signs
