"""natadv weather"""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from natadv_cli.options.attack import Perturbing
from natadv_cli.options.common import RANGE_HELP, ImageOutput, strengths
from natadv_core.choices import MAX_SEVERITY
from natadv_core.errors import InputError
from natadv_core.perturbations.registry import GROUPS, REGISTRY

if TYPE_CHECKING:
    WeatherName = str
else:
    WeatherName = Literal[GROUPS["weather"]]


def weather(
    perturbing: Perturbing,
    destination: ImageOutput,
    kind: Annotated[WeatherName, Option(help="What falls on the whole image.")] = "fog",
    severity: Annotated[
        str, Option(help=f"From 1 to {MAX_SEVERITY}; 0 changes nothing. {RANGE_HELP}")
    ] = str(REGISTRY["fog"].default),
) -> None:
    """Put the whole image in bad weather; with -m, search for weather that is misread.

    Example: natadv weather signs/ --kind snow --severity 2 | natadv classify
    """
    least, most = strengths("--severity", severity, (0, MAX_SEVERITY))
    if perturbing.options.mask is not None:
        raise InputError("weather covers the whole image; drop --mask")
    from natadv_cli.output.image_writers import image_writer
    from natadv_cli.perturbing import Job, from_registry

    writer = image_writer("weather", destination)
    Job(perturbing, partial(from_registry, kind, most), least=least).run(writer)
