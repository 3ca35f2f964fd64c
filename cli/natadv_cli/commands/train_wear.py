"""natadv train wear"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natadv_cli.extras import require_train_extra
from natadv_cli.options.common import DeviceOption
from natadv_cli.options.inputs import Inputs
from natadv_cli.output import console
from natadv_core.choices import GeneratorArch
from natadv_core.errors import InputError, require_within

if TYPE_CHECKING:
    from natadv_core.data.sign_image import SignImage
    from natadv_models.wear.recipe import Recipe

LEAST_PHOTOS = 8
_STARGAN_SIZES = (32, 64, 128, 256, 512)


@dataclass(frozen=True)
class RecipeOptions:
    """The options that a resumed run of wear training has to share."""

    arch: Annotated[
        GeneratorArch, Option(help="layers is natadv's generator; stargan is the paper's.")
    ] = "layers"
    size: Annotated[int | None, Option(help="For stargan: pixels a side (256).")] = None
    width: Annotated[int | None, Option(help="For stargan: its most channels (512).")] = None
    batch: Annotated[int, Option(help="Images per step, in each process.")] = 8
    warmup: Annotated[
        int | None,
        Option(
            help="For layers: steps that first teach restore and --like on the priors (14,000)."
        ),
    ] = None
    priors: Annotated[
        float | None,
        Option(help="Share of the worn side painted from priors. Default: 0.25; 0 for stargan."),
    ] = None
    seed: Annotated[int, Option(help="Fixes every random draw.")] = 0

    def recipe(self) -> Recipe:
        layers = self.arch == "layers"
        for name in ("size", "width") if layers else ("warmup",):
            if getattr(self, name) is not None:
                raise InputError(f"--{name} does not apply to --arch {self.arch}; drop it")
        size, width = (256 if self.size is None else self.size), self.width
        if size not in _STARGAN_SIZES:
            raise InputError(f"--size must be one of {_STARGAN_SIZES}, not {size}")
        warmup = 14_000 * layers if self.warmup is None else self.warmup
        priors = 0.25 * layers if self.priors is None else self.priors
        require_within("--width", width := 512 if width is None else width, 16, 1024)
        require_within("--batch", self.batch, 4, 1024)
        require_within("--warmup", warmup, 0, 10**7)
        require_within("--priors", priors, 0, 0.95)
        require_within("--seed", self.seed, 0, 2**32 - 1)
        require_train_extra()
        from natadv_models.wear.networks import SIZE
        from natadv_models.wear.recipe import Recipe

        side = SIZE if layers else size
        return Recipe(self.arch, side, width, self.batch, warmup, priors, self.seed)


def wear(
    options: RecipeOptions,
    clean: Annotated[
        list[str], Option(help="A folder or manifest of clean signs. Several share equally.")
    ],
    worn: Annotated[list[str], Option(help="The same for worn signs. They need not be paired.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder for the run.")],
    steps: Annotated[
        int | None, Option(help="Adversarial steps in all. Default: 3,000; 100,000 for stargan.")
    ] = None,
    minutes: Annotated[float | None, Option(help="Save and stop after this long.")] = None,
    save_every: Annotated[
        float | None, Option(help="Seconds between checkpoints. Default: 60; 600 for stargan.")
    ] = None,
    device: DeviceOption = "auto",
    force: Annotated[bool, Option("--force", help="Start again, instead of resuming.")] = False,
) -> None:
    """Learn wear from unpaired photos of clean and worn signs.

    The same command resumes a run. It writes one JSON line of losses per checkpoint.
    Example: natadv train wear --clean new/ --worn old/ -o runs/wear --minutes 60
    """
    usual_steps, usual_pause = (3_000, 60) if options.arch == "layers" else (100_000, 600)
    require_within("--steps", steps := usual_steps if steps is None else steps, 0, 10**8)
    require_within(
        "--save-every", pause := usual_pause if save_every is None else save_every, 0, 1e6
    )
    if minutes is not None:
        require_within("--minutes", minutes, 0.001, 1e6)
    recipe = options.recipe()
    if steps + recipe.warmup == 0:
        raise InputError("there is nothing to train; raise --steps")

    from natadv_core.io.files import require_writable
    from natadv_core.io.records import dumps
    from natadv_models.training.checkpoints import FILE_NAME, earlier_run
    from natadv_models.training.distributed import Distributed
    from natadv_models.wear.photos import Photos
    from natadv_models.wear.trainer import Trainer
    from natadv_models.wear.training import Limits, train_wear

    require_writable(out / FILE_NAME, force=True)
    earlier, processes = (
        None if force else earlier_run(out, "wear", vars(recipe)),
        Distributed(device),
    )
    sides = [
        [_signs(flag, path, recipe.size) for path in paths]
        for flag, paths in (("--clean", clean), ("--worn", worn))
    ]
    trainer = Trainer(
        recipe, Photos(sides[0], processes.device), Photos(sides[1], processes.device), processes
    )
    if earlier is not None:
        console.say(f"resuming {out} at step {earlier.settings['trainer']['steps']:,}")
    limits = Limits(steps, math.inf if minutes is None else 60 * minutes, pause)
    for record in train_wear(trainer, out, earlier, limits, processes):
        console.emit(dumps(record))
    console.remark(f"next: natadv export {out} -o wear.onnx")


def _signs(flag: str, path: str, side: int) -> list[SignImage]:
    from natadv_cli import batch
    from natadv_core.masks.masker import Masker

    masker = Masker()
    cut = batch.each(Inputs([path]), lambda sample: masker.sign(sample)[1].squared(side))
    signs = [sign for _, sign in cut]
    if len(signs) < LEAST_PHOTOS:
        raise InputError(
            f"{flag} {path} has {len(signs)} usable photos; training needs {LEAST_PHOTOS} or "
            "more, and learns little from under 50"
        )
    return signs
