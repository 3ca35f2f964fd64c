"""natadv leafgrid"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natadv_cli.options import (
    AttackOptions,
    ImageOutput,
    Inputs,
    Model,
    Preprocessing,
    numbers,
)
from natadv_cli.perturbing import Perturbing
from natadv_core.choices import LEAF_SPECIES, LEAST_LEAF, SearchName
from natadv_core.errors import InputError, require_within

if TYPE_CHECKING:
    from natadv_core.attacks.published.pursuit import Published
    from natadv_core.perturbations.leaves.perturbation import Leaves


@dataclass(frozen=True)
class LeafOptions:
    leaf: Annotated[
        list[str] | None,
        Option(help=f"{', '.join(LEAF_SPECIES)} (default: all), or a photo of a leaf. Repeatable."),
    ] = None
    ratios: Annotated[
        str | None,
        Option(
            help="Area of the leaf's square over the sign's. paper tries each "
            "(0.1,0.2,0.3,0.4,0.5); adaptive ranges from the least to the greatest (0.02,0.5)."
        ),
    ] = None
    angles: Annotated[
        str | None, Option(help="Degrees, anticlockwise. Default: every 45 for paper, else any.")
    ] = None
    step: Annotated[
        float | None, Option(help="For paper: grid spacing, as a share of the sign (0.0625).")
    ] = None

    def build(self, search: SearchName | None) -> tuple["Leaves", "Published | None"]:
        default = "0.1,0.2,0.3,0.4,0.5" if search == "paper" else f"{LEAST_LEAF},0.5"
        ratios = numbers("--ratios", default if self.ratios is None else self.ratios)
        angles = None if self.angles is None else numbers("--angles", self.angles)
        for ratio in ratios:
            require_within("--ratios", ratio, 0.001, 1)
        for angle in angles or ():
            require_within("--angles", angle, -360, 360)
        if self.step is not None:
            require_within("--step", self.step, 0.001, 1)
            if search != "paper":
                raise InputError("--step is the spacing of the grid; add --search paper")

        from natadv_core.attacks.published.leaves import LeafGrid
        from natadv_core.perturbations.leaves.leaf import Leaf
        from natadv_core.perturbations.leaves.perturbation import Leaves

        loaded = [Leaf.load(name) for name in self.leaf or LEAF_SPECIES]
        leaves = Leaves(loaded, (min(ratios), max(ratios)), angles)
        if search != "paper":
            return leaves, None
        return leaves, LeafGrid(leaves, ratios, angles or range(0, 360, 45), self.step or 1 / 16)


def leafgrid(
    inputs: Inputs,
    destination: ImageOutput,
    leaf_options: LeafOptions,
    options: AttackOptions,
    preprocessing: Preprocessing,
    model: Model = "gtsrb",
    heatmap: Annotated[
        str | None, Option(help="Draw where a leaf hurts: FILE.png, or a folder for several signs.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Write every candidate that was scored.")] = False,
    random: Annotated[
        bool, Option("--random", help="Drop a leaf of the greatest ratio at random, with no model.")
    ] = False,
) -> None:
    """Search for a fallen leaf that makes a classifier misread the sign.

    Example: natadv leafgrid sign.png -m net.onnx --heatmap where.png > leafy.png
    """
    options.rules()
    leaves, grid = leaf_options.build(options.search)

    from natadv_cli import batch
    from natadv_cli.attack_summary import AttackSummary
    from natadv_cli.image_writers import SidePictures, image_writer
    from natadv_core.attacks.heatmap import leaf_heatmap
    from natadv_core.attacks.stage import Subject
    from natadv_core.masks.masker import Masker
    from natadv_core.sample import Sample

    writer, summary = image_writer("leafgrid", destination), AttackSummary()
    maps = None if heatmap is None else SidePictures("--heatmap", heatmap, force=destination.force)
    if random:
        if heatmap or every:
            raise InputError("--heatmap and --all show a search; drop them or --random")
        Perturbing(inputs, options, preprocessing).run(leaves, None, writer)
        return
    masker = Masker(inputs.runtime, options.mask)
    attack = options.attack(preprocessing.load(model, inputs.runtime), "smaller", grid)

    def work(sample: Sample) -> Iterator[Sample]:
        sample, scene = masker.scene(sample)
        subject = Subject(sample, scene, leaves, options.seed)
        outcome = attack.run(subject, keep=every or maps is not None, full_size=every)
        if maps is not None:
            outcome.survey()
        yield from map(summary.counted, outcome.candidates() if every else [outcome.result()])
        if maps is not None:
            maps.add(leaf_heatmap(outcome.referee), sample)

    batch.run(inputs.searching(attack.classifier), work, writer, heatmap)
    if maps is not None:
        maps.close()
    summary.show()
