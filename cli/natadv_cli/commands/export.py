"""natadv export"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from natadv_cli.extras import require_train_extra
from natadv_cli.options.common import Force, Weights
from natadv_cli.options.model import SpecFlags, spec_fields
from natadv_cli.output import console
from natadv_core.errors import require_within
from natadv_core.io.files import require_writable, write_file


def export(
    source: Annotated[
        str,
        Argument(help="A run of `natadv train`, a StarGAN v2 checkpoint, or module:factory."),
    ],
    out: Annotated[Path, Option("--out", "-o", help="The ONNX file to write.")],
    preprocessing: SpecFlags,
    weights: Weights = None,
    half: Annotated[
        bool, Option("--half", help="Store weights as float16, for a file of half the size.")
    ] = False,
    worn_domain: Annotated[
        int | None, Option(help="In a StarGAN v2 checkpoint, the index of the worn domain (1).")
    ] = None,
    force: Force = False,
) -> None:
    """Turn a checkpoint, or your own torch classifier, into one ONNX file. Needs the train extra.

    The file carries its preprocessing. Example: natadv export runs/net -o net.onnx
    """
    require_within("--worn-domain", worn_domain or 0, 0, 1)
    require_writable(out, force=force)
    require_train_extra()
    from natadv_models.export.graph import halved
    from natadv_models.export.sources import export_source

    data, unfinished = export_source(source, weights, spec_fields(vars(preprocessing)), worn_domain)
    write_file(out, halved(data) if half else data, force=force)
    if unfinished:
        console.say(
            f"natadv: {source} is unfinished, at {unfinished}; to finish it, run its train command "
            "again, then export with --force"
        )
    console.remark(f"wrote {out}")
