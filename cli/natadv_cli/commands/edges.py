"""natadv edges"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

from natadv_cli.options.common import Force, MaskOption, TableOutput
from natadv_cli.options.inputs import Inputs
from natadv_core.errors import require_within

_SHOWN = {
    "id": "id",
    "variant": "variant",
    "attack": "attack.status",
    "length": "edges.length",
    "orientation": "edges.orientation",
    "intensity": "edges.intensity",
    "center": "edges.center",
    "length %": "edges.change.length_percent",
    "intensity %": "edges.change.intensity_percent",
}


def edges(
    inputs: Inputs,
    table: TableOutput,
    against: Annotated[
        Path | None, Option(help="The original, or a folder of originals named like the images.")
    ] = None,
    low: Annotated[float, Option(help="Canny's lower threshold.")] = 50,
    high: Annotated[float, Option(help="Canny's upper threshold.")] = 150,
    blur: Annotated[float, Option(help="Sigma of the smoothing before Canny, in pixels.")] = 1.0,
    summary: Annotated[
        bool, Option("--summary", help="Average over fooled and held attacks, with each AUC.")
    ] = False,
    draw: Annotated[str | None, Option(help="A folder for the edge maps.")] = None,
    mask: MaskOption = None,
    force: Force = False,
) -> None:
    """Measure a sign's edges, and how far they moved from the original's.

    Example: natadv leafgrid signs/ -m net.onnx | natadv edges --summary
    """
    require_within("--high", high, 0, 2040)
    require_within("--low", low, 0, high)
    require_within("--blur", blur, 0, 100)

    import numpy as np

    from natadv_cli import batch
    from natadv_cli.output.image_writers import SidePictures
    from natadv_cli.output.record_writers import record_writer
    from natadv_cli.output.summary_writer import SummaryWriter
    from natadv_core.data.sample import Sample
    from natadv_core.io.originals import Originals
    from natadv_core.masks.masker import Masker
    from natadv_core.metrics.edges import CHANGES, METRICS, EdgeDetector, edge_change

    writer = record_writer(table, _SHOWN, [f"edges.change.{name}" for name in CHANGES])
    if summary:
        metrics = (*METRICS, *CHANGES)
        writer = SummaryWriter(table, metrics, lambda r: r["edges"] | r["edges"].get("change", {}))
    maps = None if draw is None else SidePictures("--draw", draw, force=force)
    detect, originals = EdgeDetector(low, high, blur), Originals(against)
    masker = Masker(mask)

    def work(sample: Sample) -> Iterator[Sample]:
        before = originals.of(sample)
        _, sign = masker(before or sample)
        measures, found = detect(sample.pixels, sign)
        if before is not None:
            measures["change"] = edge_change(detect(before.pixels, sign)[0], measures)
        yield sample.with_fields({"edges": measures})
        if maps is not None:
            shown = found if sample.alpha is None else found & (sample.alpha > 0)
            maps.add(np.dstack([shown * np.uint8(255)] * 3), sample)

    batch.run(inputs, work, writer, maps)
