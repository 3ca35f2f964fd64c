"""natadv mask"""

from dataclasses import replace
from typing import Annotated

from typer import Option

from natadv_cli.options.common import ImageOutput, MaskOption
from natadv_cli.options.inputs import Inputs
from natadv_core.choices import MaskKind


def mask(
    inputs: Inputs,
    destination: ImageOutput,
    kind: Annotated[MaskKind, Option(help="A sign, or a leaf on a plain background.")] = "sign",
    binary: Annotated[bool, Option("--binary", help="Write black and white.")] = False,
    mask: MaskOption = None,
) -> None:
    """Find the sign, and write the photo with its mask as alpha.

    Example: natadv mask sign.jpg > cutout.png
    """
    import numpy as np

    from natadv_cli import batch
    from natadv_cli.output.image_writers import image_writer
    from natadv_core.data.sample import Sample
    from natadv_core.masks.masker import Masker

    writer = image_writer("mask", destination)
    masker = Masker(mask, kind)

    def work(supplied: Sample) -> list[Sample]:
        sample, found = masker(supplied)
        white = found * np.uint8(255)
        if binary:
            return [replace(sample.repainted(np.dstack([white] * 3)), alpha=None, original=None)]
        if supplied.alpha is not None and supplied.mask is None:  # the user erased that part
            white *= supplied.alpha > 0
        return [replace(sample, alpha=white)]

    batch.run(inputs, work, writer)
