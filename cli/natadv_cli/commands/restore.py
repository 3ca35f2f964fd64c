"""natadv restore"""

from natadv_cli.options import GeneratorOption, ImageOutput, Inputs, MaskOption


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
    from natadv_cli.image_writers import image_writer
    from natadv_core.masks.masker import Masker
    from natadv_core.perturbations.wear import restoration
    from natadv_core.perturbations.wear.generator import WearGenerator
    from natadv_core.sample import Sample

    writer = image_writer("restore", destination)
    masker, networks = Masker(inputs.runtime, mask), WearGenerator(inputs.runtime, generator)

    def work(sample: Sample) -> list[Sample]:
        sample, scene = masker.scene(sample)
        return [sample.remembering_original().repainted(restoration.restore(networks, scene))]

    batch.run(inputs, work, writer)
