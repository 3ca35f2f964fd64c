"""natadv survive"""

from functools import partial
from typing import Annotated

from typer import Option

from natadv_cli.options.common import Model, Seed, TableOutput
from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import Preprocessing
from natadv_core.choices import LEAST_SIGN
from natadv_core.errors import require_within
from natadv_core.perturbations.registry import USUAL_WEATHER

_SHARES = ("views", "clean_views", *USUAL_WEATHER)
_SHOWN = {"id": "id", "variant": "variant", "misread": "survival.misread"} | {
    name.replace("_", " "): f"survival.{name}" for name in _SHARES
}


def survive(
    inputs: Inputs,
    table: TableOutput,
    preprocessing: Preprocessing,
    model: Model = "gtsrb",
    views: Annotated[int, Option(help="How many fresh views to score.")] = 50,
    seed: Seed = 0,
    summary: Annotated[bool, Option("--summary", help="Average over the misread images.")] = False,
) -> None:
    """Measure how often a misreading holds in fresh views, and under each weather.

    Example: natadv damage signs/ -m net.onnx --views 8 | natadv survive -m net.onnx --summary
    """
    require_within("--views", views, 1, 10_000)
    from natadv_cli import batch
    from natadv_cli.output.record_writers import record_writer
    from natadv_core.attacks.survival import mean_survival, survival

    totals = {name.replace("_", " "): name for name in ("images", "misread", *_SHARES)}
    writer = record_writer(table, totals if summary else _SHOWN)
    classifier = preprocessing.load(model, inputs.runtime)
    signs = inputs.selection(classifier, least_side=LEAST_SIGN)
    measure = partial(survival, classifier=classifier, views=views, seed=seed)
    if not summary:
        batch.run(
            inputs, lambda s: [s.with_fields({"survival": measure(s)})], writer, selection=signs
        )
        return
    measured = batch.each(inputs, measure, selection=signs)
    if (means := mean_survival(record for _, record in measured))["images"]:
        writer.write(means)
    writer.close()
