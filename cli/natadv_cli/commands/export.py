"""natadv export"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from natadv_cli import console
from natadv_cli.extras import require_train_extra
from natadv_cli.options import Force, require_within
from natadv_core.files import require_writable, write_file


def export(
    run: Annotated[
        Path,
        Argument(help="A folder that `natadv train` wrote, its checkpoint, or a StarGAN v2 one."),
    ],
    out: Annotated[Path, Option("--out", "-o", help="The ONNX file to write.")],
    worn_domain: Annotated[
        int | None, Option(help="In a StarGAN v2 checkpoint, the index of the worn domain (1).")
    ] = None,
    force: Force = False,
) -> None:
    """Turn a checkpoint into one ONNX file. Needs the train extra.

    The file carries its preprocessing. Example: natadv export runs/net -o net.onnx
    """
    require_within("--worn-domain", worn_domain or 0, 0, 1)
    require_writable(out, force=force)
    require_train_extra()
    from natadv_models.export import export_file

    write_file(out, export_file(run, worn_domain), force=force)
    console.remark(f"wrote {out}")
