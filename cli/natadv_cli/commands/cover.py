"""natadv cover"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from natadv_cli.options.attack import Perturbing
from natadv_cli.options.common import RANGE_HELP, ImageOutput, strengths
from natadv_core.errors import InputError
from natadv_core.perturbations.registry import GROUPS, REGISTRY

if TYPE_CHECKING:
    from natadv_core.perturbations.base import Perturbation
    from natadv_core.runtime.session import Runtime

    CoverName = str
else:
    CoverName = Literal[(*GROUPS["cover"], "snow")]

_DEFAULTS = ", ".join(f"{name} {REGISTRY[name].default}" for name in GROUPS["cover"])


def cover(
    perturbing: Perturbing,
    destination: ImageOutput,
    kind: Annotated[
        CoverName, Option(help="What lies on the sign. snow is short for snowcap.")
    ] = "sticker",
    strength: Annotated[
        str | None, Option(help=f"Its area over the sign's. Default: {_DEFAULTS}. {RANGE_HELP}")
    ] = None,
    sticker: Annotated[
        list[Path] | None,
        Option(help="A picture of your own sticker, whole or cut out. Repeatable."),
    ] = None,
) -> None:
    """Put stickers, graffiti, snow, foliage or mud on a sign; with -m, search for a misreading.

    Example: natadv cover signs/ --kind sticker -m net.onnx -o covered/
    """
    name = "snowcap" if kind == "snow" else kind
    given = str(REGISTRY[name].default) if strength is None else strength
    least, most = strengths("--strength", given, REGISTRY[name].limits)
    if sticker and name != "sticker":
        raise InputError(f"--sticker is for stickers; drop it or --kind {kind}")
    from natadv_cli.output.image_writers import image_writer
    from natadv_cli.perturbing import Job, from_registry

    build = partial(_own, sticker, most) if sticker else partial(from_registry, name, most)
    Job(perturbing, build, least=least).run(image_writer("cover", destination))


def _own(files: list[Path], strength: float, runtime: Runtime) -> Perturbation:
    from natadv_core.perturbations.covers.stickers import stickers

    return stickers(strength, files)
