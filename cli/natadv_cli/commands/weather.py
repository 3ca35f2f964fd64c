"""natadv weather"""

from typing import Annotated

from typer import Option

from natadv_cli.options import ImageOutput
from natadv_cli.perturbing import Perturbing
from natadv_core.choices import MAX_SEVERITY, WeatherKind
from natadv_core.errors import InputError, require_within


def weather(
    perturbing: Perturbing,
    destination: ImageOutput,
    kind: Annotated[WeatherKind, Option(help="What falls on the whole image.")] = "fog",
    severity: Annotated[float, Option(help=f"From 1 to {MAX_SEVERITY}; 0 changes nothing.")] = 3,
) -> None:
    """Put the whole image in bad weather; with -m, search for weather that is misread.

    Example: natadv weather signs/ --kind snow --severity 2 | natadv classify
    """
    require_within("--severity", severity, 0, MAX_SEVERITY)
    if perturbing.options.mask is not None:
        raise InputError("weather covers the whole image; drop --mask")
    from natadv_cli.image_writers import image_writer
    from natadv_core.perturbations.weather import Weather

    writer = image_writer("weather", destination)
    perturbing.run(Weather(severity, kind), None, writer, whole_image=True)
