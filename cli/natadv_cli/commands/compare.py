"""natadv compare"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natadv_cli.options.common import Force, MaskOption, TableOutput
from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import Preprocessing
from natadv_cli.output import console
from natadv_core.errors import InputError, require_within

if TYPE_CHECKING:
    from natadv_core.metrics.lpips import Lpips
    from natadv_core.runtime.session import Runtime


@dataclass(frozen=True)
class LpipsOptions:
    """Whether to measure LPIPS, and with which weights."""

    lpips: Annotated[
        bool, Option("--lpips", help="Add LPIPS (VGG). The first use downloads 550 MB.")
    ] = False
    lpips_trunk: Annotated[Path | None, Option(help="A local copy of the VGG-16 weights.")] = None
    lpips_heads: Annotated[Path | None, Option(help="A local copy of LPIPS's vgg.pth.")] = None

    def load(self, runtime: Runtime) -> Lpips | None:
        if not (self.lpips or self.lpips_trunk or self.lpips_heads):
            return None
        from natadv_core.metrics.lpips import Lpips

        return Lpips.load(runtime, self.lpips_trunk, self.lpips_heads)


def compare(
    inputs: Inputs,
    table: TableOutput,
    perceptual: LpipsOptions,
    preprocessing: Preprocessing,
    summary: Annotated[bool, Option("--summary", help="Average each measure.")] = False,
    threshold: Annotated[int, Option(help="A pixel has changed if a channel moved more.")] = 10,
    sheet: Annotated[
        str | None, Option(help="Draw before, after and difference of the first 60 pairs.")
    ] = None,
    model: Annotated[
        str | None,
        Option("--model", "-m", help="Caption the sheet with this classifier, not the records."),
    ] = None,
    mask: MaskOption = None,
    force: Force = False,
) -> None:
    """Measure how far each image is from its original.

    With no path or one, the originals come from the records. Two paths are BEFORE and AFTER:
    files, or folders paired by name. Example: natadv compare signs/ worn/ --summary
    """
    require_within("--threshold", threshold, 0, 254)
    against, inputs = _sides(inputs)
    if model is not None and sheet is None:
        raise InputError("-m only captions the sheet; add --sheet FILE.png")

    from natadv_cli import batch
    from natadv_cli.output.record_writers import record_writer
    from natadv_cli.output.sheet_writer import SheetWriter
    from natadv_cli.output.summary_writer import SummaryWriter
    from natadv_core.data.sample import Sample
    from natadv_core.data.sign_image import SignImage
    from natadv_core.io.originals import Originals
    from natadv_core.masks.masker import Masker
    from natadv_core.metrics.comparison import METRICS, compare_pair, readable

    classifier = None if model is None else preprocessing.load(model, inputs.runtime)
    panels = None if sheet is None else SheetWriter(Path(sheet), classifier, force=force)
    originals, masker = Originals(against), Masker(mask)
    lpips = perceptual.load(inputs.runtime)
    metrics = (*METRICS, *["lpips"] * bool(lpips), "readable")
    shown = {"id": "id", "variant": "variant"} | {name: f"compare.{name}" for name in metrics}
    writer = record_writer(table, shown, ["attack.status"])
    if summary:
        writer = SummaryWriter(table, metrics, lambda record: record["compare"])

    def work(given: Sample) -> Iterator[Sample]:
        if (before := originals.of(after := given)) is None:
            raise InputError("its record has no original; run natadv compare BEFORE AFTER")
        sign = masker.if_any(before)
        if after.window and sign is not None:  # the rest of a frame would drown the change
            before, after, sign = before.cropped(), after.cropped(), sign[after.window]
        measures = compare_pair(before.pixels, after.pixels, sign, threshold, lpips)
        judged = None if sign is None else SignImage(before.pixels, sign)
        measures["readable"] = judged and readable(judged, after.pixels, given.record)
        yield given.with_fields({"compare": measures | ({"lpips_net": "vgg"} if lpips else {})})
        if sign is None:
            console.say(f"{after.id}: no sign found, so legibility is null; --mask gives one")
        if panels is not None:
            panels.add(before, after, measures)

    batch.run(inputs, work, writer)
    if panels is not None:
        panels.close()
    for path in originals.unused():
        console.reject(str(path), InputError("no image is paired with it; add one, or remove it"))


def _sides(inputs: Inputs) -> tuple[Path | None, Inputs]:
    """The originals, if they are named, and the images to measure."""
    paths = inputs.paths or []
    if len(paths) > 2:
        raise InputError("compare takes one path with records, or two: BEFORE and AFTER")
    if len(paths) < 2:
        return None, inputs
    if paths[0] in ("", "-") or Path(paths[0]).suffix.lower() in (".csv", ".tsv", ".jsonl"):
        raise InputError("BEFORE must be an image or a folder; AFTER may be any input")
    return Path(paths[0]), replace(inputs, paths=paths[1:])
