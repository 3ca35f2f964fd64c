"""Every perturbation, with its defaults. The commands, `check` and the API all read this.

It imports nothing heavy, so that it can supply the commands' help.
"""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

from natadv_core.choices import LEAST_LEAF, MAX_ALPHA, MAX_SEVERITY, USUAL_ALPHA

if TYPE_CHECKING:
    from natadv_core.models.wear_generator import WearGenerator
    from natadv_core.perturbations.base import Perturbation


@dataclass(frozen=True)
class Kind:
    """What natadv has to know of a perturbation without loading it."""

    factory: str
    """`module:name` within this package. It is called with a strength."""
    command: str
    measure: str
    """What a strength is."""
    strengths: tuple[float, ...]
    """Those that `check` tests. The API takes the middle one."""
    default: float
    """The command's strength."""
    summary: str = ""
    """What its command does, for a kind that needs no options of its own."""
    limits: tuple[float, float] = (0, 1)
    usual: bool = True
    """Whether it runs unnamed: in `check`, and for weather in `survive`."""
    shrinks: bool = False
    """Whether a search goes on after the first misreading, to make it smaller."""
    best_pace: float = 2
    """How fast a search may yet lower a margin, as in `Constraints`, so that `check` knows when to
    give up. It is high where gains come late. The values were fitted on training signs."""

    @property
    def whole_image(self) -> bool:
        """Whether it covers the backdrop too, and so needs no mask."""
        return self.command == "weather"

    def build(self, strength: float, generator: WearGenerator | None = None) -> Perturbation:
        factory = pkgutil.resolve_name(f"{__package__}.{self.factory}")
        built: Perturbation = (
            factory(strength, generator) if self.command == "damage" else factory(strength)
        )
        return built


def _weather(factory: str, *, usual: bool = True, best_pace: float = 2) -> Kind:
    scale = ("severity", (1, 3, 5), 3, "", (0, MAX_SEVERITY))
    return Kind(f"weather.{factory}", "weather", *scale, usual, best_pace=best_pace)


def _cover(
    factory: str, strengths: tuple[float, float, float], most: float = 0.5, *, usual: bool = False
) -> Kind:
    return Kind(
        f"covers.{factory}", "cover", "area ratio", strengths, strengths[1], "", (0, most), usual
    )


# fmt: off
REGISTRY = {
    "wear": Kind("wear.perturbation:make_wear", "damage", "alpha", (0.4, 0.8, 1.5), USUAL_ALPHA,
                 limits=(0, MAX_ALPHA), best_pace=2.4),
    "leaves": Kind("leaves.perturbation:bundled_leaves", "leafgrid", "area ratio",
                   (0.05, 0.1, 0.2), 0.5, limits=(LEAST_LEAF, 1), shrinks=True),
    "shadow": Kind("shadow:Shadow", "shadow", "darkness", (0.2, 0.4, 0.6), 0.57,
                   "Cast a shadow on a sign", best_pace=1.7),
    "laser": Kind("laser:Laser", "laser", "intensity", (0.1, 0.25, 0.5), 1.0,
                  "Shine a laser across a sign", best_pace=2.4),
    "reflect": Kind("reflect:Reflection", "reflect", "opacity", (0.1, 0.25, 0.5), 0.7,
                    "Reflect coloured light onto a sign", best_pace=2.6),
    "recolor": Kind("recolor:Recolour", "recolor", "blend", (0.25, 0.5, 1), 1.0,
                    "Give a sign other colours", usual=False),  # nature does not repaint signs
    "sticker": _cover("stickers:stickers", (0.04, 0.08, 0.16), usual=True),
    "graffiti": _cover("graffiti:graffiti", (0.03, 0.06, 0.12)),
    "snowcap": _cover("snow:Snowcap", (0.1, 0.2, 0.3), most=1),  # "snow" is the falling kind
    "foliage": _cover("foliage:foliage", (0.05, 0.1, 0.2)),
    "mud": _cover("mud:mud", (0.1, 0.2, 0.35), most=1),
    "brightness": _weather("imagenet_c:Brightness"),
    "blur": _weather("imagenet_c:Blur"),
    "fog": _weather("imagenet_c:Fog", best_pace=1.4),
    "snow": _weather("imagenet_c:Snow", best_pace=1.6),
    "rain": _weather("rain:Rain", usual=False),
    "glare": _weather("light:Glare", usual=False),
    "dusk": _weather("light:Dusk", usual=False),
}
# fmt: on

USUAL = tuple(name for name, kind in REGISTRY.items() if kind.usual)
GROUPS = {"all": tuple(REGISTRY)} | {
    command: tuple(name for name, kind in REGISTRY.items() if kind.command == command)
    for command in (kind.command for kind in REGISTRY.values())
    if command not in REGISTRY
}
"""Names that stand for others. A command's name stands for all that it makes."""
USUAL_WEATHER = tuple(name for name in GROUPS["weather"] if name in USUAL)
