"""natadv print"""

from pathlib import Path
from typing import Annotated

from typer import Option

from natadv_cli.options.common import Force, MaskOption
from natadv_cli.options.inputs import Inputs
from natadv_cli.output import console
from natadv_core.choices import Paper
from natadv_core.errors import InputError, UsageError, require_within

MOST_SIGNS = 200


def print_(
    inputs: Inputs,
    width: Annotated[float, Option(help="The sign's true width, in millimetres.")] = 600,
    paper: Annotated[
        Paper, Option(help="fit makes each page as large as its sign; the others tile it.")
    ] = "fit",
    out: Annotated[Path | None, Option("--out", "-o", help="The PDF. Default: stdout.")] = None,
    mask: MaskOption = None,
    force: Force = False,
) -> None:
    """Make a PDF of each sign at true size, clean and perturbed, to test with a camera.

    Example: natadv damage sign.png -m net.onnx --views 8 | natadv print --paper a4 -o sign.pdf
    """
    require_within("--width", width, 20, 3000)
    from natadv_cli import batch
    from natadv_core.io.files import require_writable, write_file
    from natadv_core.masks.masker import Masker
    from natadv_core.reports.pdf import Printout

    if out is None and console.stdout_is_terminal():
        out = Path("signs.print.pdf")
    if out is not None and out != Path("-"):
        if out.suffix.lower() != ".pdf":
            raise InputError(f"-o {out}: print writes a PDF; name a .pdf")
        require_writable(out, force=force)
    printout = Printout(width, paper)
    for name, (sample, sign) in batch.each(inputs, Masker(mask).sign):
        if printout.signs == MOST_SIGNS:
            raise UsageError(f"a PDF takes {MOST_SIGNS} signs at most; split the batch")
        try:
            printout.add(sample.cropped(), sign)
        except InputError as error:
            console.reject(name, error)
    if printout.signs and (out is None or out == Path("-")):
        console.emit(printout.finish())
    elif printout.signs and out is not None:
        write_file(out, printout.finish(), force=force)
        console.remark(f"wrote {out}; print it at 100%")
