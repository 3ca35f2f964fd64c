"""natadv leafgrid"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natadv_cli.options.attack import AttackOptions, Perturbing
from natadv_cli.options.common import ImageOutput, MinSize, PassThrough, PerFrame, numbers
from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import Preprocessing
from natadv_core.choices import LEAF_SPECIES, LEAST_LEAF, LEAST_SIGN, SearchName
from natadv_core.errors import InputError, require_within
from natadv_core.perturbations.registry import REGISTRY

if TYPE_CHECKING:
    from natadv_core.attacks.published.state import Published
    from natadv_core.perturbations.leaves.perturbation import Leaves
    from natadv_core.runtime.session import Runtime


@dataclass(frozen=True)
class LeafOptions:
    """Which leaves to try, and how."""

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

    def sizes(self, search: SearchName | None) -> list[float]:
        default = (
            "0.1,0.2,0.3,0.4,0.5"
            if search == "paper"
            else f"{LEAST_LEAF},{REGISTRY['leaves'].default}"
        )
        return numbers("--ratios", default if self.ratios is None else self.ratios, (0.001, 1))

    def leaves(self, search: SearchName | None, runtime: Runtime) -> Leaves:
        from natadv_core.perturbations.leaves.leaf import Leaf
        from natadv_core.perturbations.leaves.perturbation import Leaves

        ratios = self.sizes(search)
        angles = None if self.angles is None else numbers("--angles", self.angles, (-360, 360))
        if self.step is not None:
            require_within("--step", self.step, 0.001, 1)
            if search != "paper":
                raise InputError("--step is the spacing of the grid; add --search paper")
        loaded = [Leaf.load(name) for name in self.leaf or LEAF_SPECIES]
        return Leaves(loaded, (min(ratios), max(ratios)), angles)

    def grid(self, leaves: Leaves) -> Published:
        from natadv_core.attacks.published.leaves import LeafGrid

        angles = leaves.angles or range(0, 360, 45)
        return LeafGrid(leaves, self.sizes("paper"), angles, self.step or 1 / 16)


def leafgrid(
    inputs: Inputs,
    destination: ImageOutput,
    leaf_options: LeafOptions,
    options: AttackOptions,
    preprocessing: Preprocessing,
    model: Annotated[
        str | None,
        Option("--model", "-m", help="An ONNX model, gtsrb (default) or gtsrb-robust."),
    ] = None,
    count: Annotated[
        int | None,
        Option(help="Variants of each image. Without -m, random leaves of any size in --ratios."),
    ] = None,
    heatmap: Annotated[
        str | None, Option(help="Draw where a leaf hurts: FILE.png, or a folder for several signs.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Write every candidate that was scored.")] = False,
    random: Annotated[
        bool, Option("--random", help="Drop a leaf of the greatest ratio at random, with no model.")
    ] = False,
    per_frame: PerFrame = False,
    min_size: MinSize = LEAST_SIGN,
    pass_through: PassThrough = False,
) -> None:
    """Search for a fallen leaf that makes a classifier misread the sign.

    Example: natadv leafgrid sign.png -m net.onnx --heatmap where.png > leafy.png
    """
    from natadv_cli.output.image_writers import SidePictures, image_writer
    from natadv_cli.perturbing import Job

    random = random or (count is not None and model is None)
    if (heatmap or every) and (random or count is not None):
        raise InputError("--heatmap and --all show one search; drop them, or --random and --count")
    sizes = leaf_options.sizes(options.search)
    least = min(sizes) if random and count is not None else None
    perturbing = Perturbing(
        inputs,
        options,
        preprocessing,
        None if random else model or "gtsrb",
        1 if count is None else count,
        per_frame=per_frame,
        min_size=min_size,
        pass_through=pass_through,
    )
    maps = None if heatmap is None else SidePictures("--heatmap", heatmap, force=destination.force)
    leaves = partial(leaf_options.leaves, options.search)
    job = Job(
        perturbing,
        leaves,
        leaf_options.grid,
        heat_map=maps is not None,
        every_candidate=every,
        least=least,
    )
    job.run(image_writer("leafgrid", destination), maps)
