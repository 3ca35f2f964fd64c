"""The perturbation that goes with a generator."""

from collections.abc import Sequence

from natadv_core.choices import WEAR_KINDS
from natadv_core.data.sign_image import SignImage
from natadv_core.errors import InputError
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.wear.perturbation import Wear
from natadv_core.perturbations.wear.repainting import RepaintedWear


def make_wear(
    alpha: float,
    generator: WearGenerator,
    kinds: Sequence[str] | None = None,
    like: SignImage | None = None,
) -> Wear | RepaintedWear:
    style = None if like is None else generator.style_of(like)
    if generator.arch == "layers":
        return Wear(generator, alpha, kinds or WEAR_KINDS, style)
    if kinds is not None:
        raise InputError(f"{generator.painter.path} has no layers to choose from; drop `kinds=`")
    return RepaintedWear(generator, alpha, style)
