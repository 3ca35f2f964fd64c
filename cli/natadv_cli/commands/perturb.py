"""A command for each perturbation that has no option but its strength, such as natadv shadow."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from typer import Option

from natadv_cli.options.attack import Perturbing
from natadv_cli.options.common import ImageOutput
from natadv_core.errors import require_within
from natadv_core.perturbations.registry import REGISTRY


def command_for(name: str) -> Callable[..., None]:
    kind = REGISTRY[name]
    meaning = "The {}, from {} to {}.".format(kind.measure, *kind.limits)

    def command(
        perturbing: Perturbing,
        destination: ImageOutput,
        strength: Annotated[float, Option(help=meaning)] = kind.default,
    ) -> None:
        require_within("--strength", strength, *kind.limits)
        from natadv_cli.output.image_writers import image_writer
        from natadv_cli.perturbing import Job, from_registry

        Job(perturbing, partial(from_registry, name, strength)).run(image_writer(name, destination))

    command.__doc__ = (
        f"{kind.summary}; with -m, search for a misreading.\n\n"
        f"Example: natadv {name} signs/ -m net.onnx -o results/"
    )
    return command
