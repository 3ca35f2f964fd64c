"""natadv purify"""

from pathlib import Path
from typing import Annotated

from typer import Option

from natadv_cli.options.common import ImageOutput
from natadv_cli.options.inputs import Inputs


def purify(
    inputs: Inputs,
    destination: ImageOutput,
    purifier: Annotated[
        Path | None, Option(help="A purifier from `natadv export`, in place of the bundled one.")
    ] = None,
) -> None:
    """Repaint each image as its sign would look without wear, for a classifier to read.

    Example: natadv damage signs/ -m net.onnx | natadv purify | natadv classify -m net.onnx
    """
    from natadv_cli import batch
    from natadv_cli.output.image_writers import image_writer
    from natadv_core.models.purifier import Purifier

    writer, clean = image_writer("purify", destination), Purifier(inputs.runtime, purifier)
    batch.run(inputs, lambda s: [s.remembering_original().repainted(clean(s.pixels))], writer)
