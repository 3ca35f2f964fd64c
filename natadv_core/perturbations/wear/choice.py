"""The perturbation that goes with a generator."""

from collections.abc import Sequence

from natadv_core.choices import WEAR_KINDS
from natadv_core.errors import InputError
from natadv_core.perturbations.scene import Scene
from natadv_core.perturbations.wear.generator import WearGenerator
from natadv_core.perturbations.wear.perturbation import Wear
from natadv_core.perturbations.wear.repainting import RepaintedWear


def make_wear(
    generator: WearGenerator,
    alpha: float,
    kinds: Sequence[str] | None = None,
    like: Scene | None = None,
) -> Wear | RepaintedWear:
    style = None if like is None else generator.style_of(like)
    if generator.arch == "layers":
        return Wear(generator, alpha, kinds or WEAR_KINDS, style)
    if kinds is not None:
        raise InputError(f"{generator.painter.path} has no layers to choose from; drop --kinds")
    return RepaintedWear(generator, alpha, style)
