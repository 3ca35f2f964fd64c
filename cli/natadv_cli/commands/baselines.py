"""natadv shadow, laser, reflect and recolor: the attacks that the wear paper compares with."""

from typing import Annotated

from typer import Option

from natadv_cli.options import ImageOutput
from natadv_cli.perturbing import Perturbing
from natadv_core.errors import require_within


def shadow(
    perturbing: Perturbing,
    destination: ImageOutput,
    strength: Annotated[float, Option(help="The share of lightness lost, 0 to 1.")] = 0.57,
) -> None:
    """Cast a shadow on a sign; with -m, search for one that is misread.

    Example: natadv shadow signs/ -m net.onnx -o shaded/
    """
    require_within("--strength", strength, 0, 1)
    from natadv_cli.image_writers import image_writer
    from natadv_core.attacks.published.shadow import shadow_swarm
    from natadv_core.perturbations.shadow import Shadow

    perturbing.run(Shadow(strength), shadow_swarm, image_writer("shadow", destination))


def laser(
    perturbing: Perturbing,
    destination: ImageOutput,
    strength: Annotated[float, Option(help="The beam's intensity, 0 to 1.")] = 1.0,
) -> None:
    """Shine a laser across a sign; with -m, search for a beam that is misread.

    Example: natadv laser signs/ -m net.onnx -o lasered/
    """
    require_within("--strength", strength, 0, 1)
    from natadv_cli.image_writers import image_writer
    from natadv_core.attacks.published.laser import laser_walk
    from natadv_core.perturbations.laser import Laser

    perturbing.run(Laser(strength), laser_walk, image_writer("laser", destination))


def reflect(
    perturbing: Perturbing,
    destination: ImageOutput,
    strength: Annotated[float, Option(help="The light's greatest opacity, 0 to 1.")] = 0.7,
) -> None:
    """Reflect coloured light onto a sign; with -m, search for light that is misread.

    Example: natadv reflect signs/ -m net.onnx -o lit/
    """
    require_within("--strength", strength, 0, 1)
    from natadv_cli.image_writers import image_writer
    from natadv_core.attacks.published.reflect import reflection_swarm
    from natadv_core.perturbations.reflect import Reflection

    perturbing.run(Reflection(strength), reflection_swarm, image_writer("reflect", destination))


def recolor(
    perturbing: Perturbing,
    destination: ImageOutput,
    strength: Annotated[float, Option(help="How far colours go toward the palette, to 1.")] = 1.0,
) -> None:
    """Give a sign other colours; with -m, search for colours that are misread.

    Example: natadv recolor signs/ -m net.onnx -o recoloured/
    """
    require_within("--strength", strength, 0, 1)
    from natadv_cli.image_writers import image_writer
    from natadv_core.attacks.published.recolor import palette_search
    from natadv_core.perturbations.recolor import Recolour

    perturbing.run(Recolour(strength), palette_search, image_writer("recolor", destination))
