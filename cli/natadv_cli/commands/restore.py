"""natadv restore"""

from natadv_cli.options.common import GeneratorOption, ImageOutput, MaskOption
from natadv_cli.options.inputs import Inputs


def restore(
    inputs: Inputs,
    destination: ImageOutput,
    generator: GeneratorOption = None,
    mask: MaskOption = None,
) -> None:
    """Take the wear off a sign, with the generator in the clean direction.

    Example: natadv restore faded.jpg > fresh.png
    """
    from natadv_cli import batch
    from natadv_cli.output.image_writers import image_writer
    from natadv_core.data.sample import Sample
    from natadv_core.masks.masker import Masker
    from natadv_core.models import restoration
    from natadv_core.models.wear_generator import WearGenerator

    writer = image_writer("restore", destination)
    masker, networks = Masker(mask), WearGenerator(inputs.runtime, generator)

    def work(sample: Sample) -> list[Sample]:
        sample, sign = masker.sign(sample)
        return [
            sample.remembering_original().repainted(
                sample.pasted(restoration.restore(networks, sign))
            )
        ]

    batch.run(inputs, work, writer)
