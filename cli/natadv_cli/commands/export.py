"""natadv export"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from natadv_cli import console
from natadv_cli.extras import require_train_extra
from natadv_cli.options import Force
from natadv_core.files import require_writable, write_file


def export(
    run: Annotated[Path, Argument(help="A folder that `natadv train` wrote, or its checkpoint.")],
    out: Annotated[Path, Option("--out", "-o", help="The ONNX file to write.")],
    force: Force = False,
) -> None:
    """Turn a checkpoint into one ONNX file. Needs the train extra.

    The file carries its preprocessing. Example: natadv export runs/net -o net.onnx
    """
    require_writable(out, force=force)
    require_train_extra()
    from natadv_models.checkpoints import Checkpoint
    from natadv_models.export import export_checkpoint

    write_file(out, export_checkpoint(Checkpoint.load(run)), force=force)
    console.remark(f"wrote {out}")
