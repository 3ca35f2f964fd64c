"""natadv damage"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natadv_cli.options.attack import Perturbing
from natadv_cli.options.common import RANGE_HELP, GeneratorOption, ImageOutput, strengths
from natadv_core.choices import MAX_ALPHA, WEAR_KINDS
from natadv_core.errors import InputError, chosen_names, require_within
from natadv_core.perturbations.registry import REGISTRY

if TYPE_CHECKING:
    from natadv_core.data.sign_image import SignImage
    from natadv_core.perturbations.base import Perturbation
    from natadv_core.runtime.session import Runtime


def damage(
    perturbing: Perturbing,
    destination: ImageOutput,
    alpha: Annotated[
        str, Option(help=f"Strength of wear, 0 to {MAX_ALPHA}; with -m, the most. {RANGE_HELP}")
    ] = str(REGISTRY["wear"].default),
    kinds: Annotated[
        str | None, Option(help=f"Only these, with commas between: {', '.join(WEAR_KINDS)}.")
    ] = None,
    like: Annotated[
        Path | None, Option(help="Take the style from this photo of a worn sign.")
    ] = None,
    generator: GeneratorOption = None,
    sweep: Annotated[
        bool,
        Option("--sweep", help="Show the sign ageing from 0 to alpha: a strip, or -o FILE.gif."),
    ] = False,
    frames: Annotated[
        int | None, Option(help="Steps of a sweep. Default: 6, or 24 in a GIF.")
    ] = None,
) -> None:
    """Weather a sign; with -m, search for wear that is misread.

    Example: natadv damage signs/ -m net.onnx --alpha 1.5 -o worn/ --json
    """
    least, most = strengths("--alpha", alpha, (0, MAX_ALPHA))
    chosen = None if kinds is None else chosen_names("--kinds", [kinds], WEAR_KINDS)
    if frames is not None:
        require_within("--frames", frames, 2, 100)
        if not sweep:
            raise InputError("--frames is the length of a sweep; add --sweep")

    from natadv_cli.output.image_writers import GifWriter, image_writer
    from natadv_cli.perturbing import Job

    animated = sweep and (out := Path(destination.out or "")).suffix.lower() == ".gif"
    writer = GifWriter(out, destination, "-o") if animated else image_writer("damage", destination)
    steps = frames or (24 if animated else 6) if sweep else None
    wear = partial(_wear, most, generator, chosen, like)
    Job(perturbing, wear, sweep_frames=steps, least=least).run(writer)


def _wear(
    alpha: float,
    generator: Path | None,
    kinds: list[str] | None,
    like: Path | None,
    runtime: Runtime,
) -> Perturbation:
    from natadv_core.models.wear_generator import WearGenerator
    from natadv_core.perturbations.wear.perturbation import make_wear

    reference = None if like is None else _reference(like)
    return make_wear(alpha, WearGenerator(runtime, generator), kinds, reference)


def _reference(path: Path) -> SignImage:
    from natadv_core.io.files import read_bytes
    from natadv_core.io.records import from_image
    from natadv_core.masks.masker import Masker

    data = read_bytes(path)
    try:
        return Masker().sign(from_image(data))[1]
    except InputError as error:
        advice = str(error).replace("give its mask with `mask=`", "make the rest transparent")
        raise InputError(f"--like {path}: {advice}") from error
