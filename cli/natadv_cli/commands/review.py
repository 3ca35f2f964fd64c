"""natadv review"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natadv_cli.options.common import Force, Seed, TableOutput
from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import Labels
from natadv_cli.output import console
from natadv_core.errors import InputError, require_within
from natadv_core.text import counted, listed

if TYPE_CHECKING:
    from natadv_core.reports.review.classes import ReviewClasses
    from natadv_core.reports.review.images import ReviewImage

DRIVER_SIZE = 64  # a 60 cm sign at 30 m spans 54 CSS pixels, and a crop has a margin
STUDY_SIZE = 256  # as in the wear paper's study
MOST_IMAGES = 5000
_EXAMPLE_SIDE = 88
_SHOWN = ("question", "kind", "images", "reviewers", "mean", "sd", "interval", "agreement", "alpha")


@dataclass(frozen=True)
class ClassOptions:
    """Where the classes that reviewers choose from come from, if not from the records."""

    model: Annotated[
        str | None, Option("--model", "-m", help="List all classes of this model as choices.")
    ] = None
    labels: Labels = None
    examples: Annotated[
        str | None, Option(help="Labelled clean signs, for a picture beside each class.")
    ] = None

    def names(self, inputs: Inputs) -> list[str] | None:
        from natadv_core.models.spec import read_labels

        if self.labels is None:
            return None if self.model is None else _class_names(self.model, inputs)
        if not isinstance(names := read_labels(self.labels), list):
            raise InputError(f"{self.labels} holds no list of class names; give one name a line")
        return list(map(str, names))


def review(
    inputs: Inputs,
    choices: ClassOptions,
    table: TableOutput,
    out: Annotated[
        Path | None, Option("--out", "-o", help="The page to write (review.html).")
    ] = None,
    real: Annotated[
        str | None, Option(help="Mix in these real worn signs, and ask for naturalness, 1 to 5.")
    ] = None,
    size: Annotated[
        int | None, Option(help="Show images at this many pixels (64, or 256 with --real).")
    ] = None,
    count: Annotated[
        int | None, Option(help="Take this many results at random, and as many real signs at most.")
    ] = None,
    summary: Annotated[
        bool, Option("--summary", help="Read saved answers instead: means, intervals, agreement.")
    ] = False,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Write an offline page on which people read or rate results, blind.

    The page saves a CSV, for --summary and for check --reviewed.
    Example: natadv review failures/ -o review.html
    """
    if summary:
        if any(own is not None for own in (out, real, size, count, *vars(choices).values())):
            raise InputError("--summary writes no page; give it only CSV files, --json or --csv")
        return _summarise(inputs.paths or [], table)
    if table.json or table.csv:
        raise InputError("--json and --csv are for --summary; the page itself saves the answers")
    if real is not None and choices != ClassOptions():
        raise InputError("--real asks for no class; leave out -m, --labels and --examples")
    if size is None:
        size = DRIVER_SIZE if real is None else STUDY_SIZE
    require_within("--size", size, 16, 512)
    require_within("--count", 1 if count is None else count, 1, MOST_IMAGES)
    out = out or Path("review.html")
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a browser would not open {out} as a page; end its name in .html")

    from natadv_core.io.files import require_writable, write_file
    from natadv_core.reports.review.images import at_one_resolution, in_blind_order
    from natadv_core.reports.review.page import review_page

    require_writable(out, force=force)
    names, classes = choices.names(inputs), None
    # Twice the size on the page, for dense screens. The study's images are large as they are.
    side = 2 * size if real is None else size
    if not (images := _chosen(inputs, side, count, seed)):
        return None
    if real is None:
        classes = _classes(images, names, inputs, choices.examples)
    elif photos := _chosen(_others(inputs, real), side, count, seed, real=True):
        if both := {own.fingerprint for own in images} & {own.fingerprint for own in photos}:
            shared = counted(len(both), "image")
            raise InputError(f"{real} shares {shared} with the results; keep the two apart")
        images = at_one_resolution(images, photos)
    else:
        return None
    ordered = in_blind_order(images, seed, reading=real is None)
    write_file(out, review_page(ordered, size, classes), force=force)
    return console.say(f"natadv: wrote {out}, with {counted(len(images), 'image')} to review")


def _others(inputs: Inputs, path: str) -> Inputs:
    """Other images than the results, which --label and --box do not describe."""
    return replace(inputs, paths=[path], label=None, box=None)


def _read(inputs: Inputs, side: int, *, real: bool = False) -> Iterator[ReviewImage]:
    from natadv_cli import batch
    from natadv_core.data.sample import Sample
    from natadv_core.masks.masker import Masker
    from natadv_core.reports.review.images import review_image, signs_of

    masker = Masker()

    def work(result: Sample) -> list[ReviewImage]:
        for sign in (signs := signs_of(result)):
            masker.require_crop(sign)
        return [review_image(sign, side, real=real) for sign in signs]

    return (image for _, images in batch.each(inputs, work) for image in images)


def _chosen(
    inputs: Inputs, side: int, count: int | None, seed: int, *, real: bool = False
) -> list[ReviewImage]:
    """It is empty only if inputs were rejected, which has been said."""
    from itertools import islice

    from natadv_cli import batch
    from natadv_core.reports.review.images import chosen

    too_many = InputError(f"a page takes {MOST_IMAGES:,} images; pick some at random with --count")
    if count is None and batch.expected(inputs) > MOST_IMAGES:
        raise too_many
    found = _read(inputs, side, real=real)
    images = chosen(found if count else islice(found, MOST_IMAGES), count or MOST_IMAGES, seed)
    if next(found, None) is not None:
        raise too_many
    if not (images or console.rejections):
        raise InputError("the input holds no signs; check the path")
    return images


def _classes(
    images: list[ReviewImage], given: list[str] | None, inputs: Inputs, examples: str | None
) -> ReviewClasses:
    from natadv_core.reports.review.classes import ReviewClasses

    usual = [] if given else _class_names("gtsrb", replace(inputs, device="cpu"))
    relabelled = inputs.label is not None or inputs.class_map is not None
    classes = ReviewClasses(images, given, usual, relabelled=relabelled)
    if examples is not None:
        classes.add_examples(_read(_others(inputs, examples), _EXAMPLE_SIDE), images)
        if bare := [name for name in classes.names() if name not in classes.examples]:
            console.say(f"natadv: no example that is not itself under review for {listed(bare)}")
    elif all(map(str.isdecimal, classes.names())):
        console.say("natadv: the classes are bare numbers; -m, --labels or --examples explain them")
    return classes


def _class_names(model: str, inputs: Inputs) -> list[str]:
    from natadv_core.models.loading import load_model

    scorer = load_model(model, inputs.runtime)
    return scorer.classes.names[: scorer.missed]


def _summarise(paths: list[str], table: TableOutput) -> None:
    from natadv_cli.output.record_writers import record_writer
    from natadv_core.io.reviews import read_answers
    from natadv_core.reports.review.summary import summarise

    if not paths:
        raise InputError("--summary needs the CSV files that reviewers saved; name them")
    writer = record_writer(table, {name: name for name in _SHOWN})
    for row in summarise(read_answers(map(Path, paths))):
        writer.write(row)
    writer.close()
