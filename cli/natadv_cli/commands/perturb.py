"""A command for each perturbation that has no option but its strength, such as natadv shadow."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from typer import Option

from natadv_cli.options.attack import Perturbing
from natadv_cli.options.common import RANGE_HELP, ImageOutput, strengths
from natadv_core.perturbations.registry import REGISTRY


def command_for(name: str) -> Callable[..., None]:
    kind = REGISTRY[name]
    meaning = "The {}, from {} to {}. {}".format(kind.measure, *kind.limits, RANGE_HELP)

    def command(
        perturbing: Perturbing,
        destination: ImageOutput,
        strength: Annotated[str, Option(help=meaning)] = str(kind.default),
    ) -> None:
        least, most = strengths("--strength", strength, kind.limits)
        from natadv_cli.output.image_writers import image_writer
        from natadv_cli.perturbing import Job, from_registry

        job = Job(perturbing, partial(from_registry, name, most), least=least)
        job.run(image_writer(name, destination))

    command.__doc__ = (
        f"{kind.summary}; with -m, search for a misreading.\n\n"
        f"Example: natadv {name} signs/ -m net.onnx -o results/"
    )
    return command
