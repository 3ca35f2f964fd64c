"""natadv doctor"""

from typing import Annotated

from typer import Option

from natadv_cli.output import console
from natadv_core.errors import RunError


def doctor(
    json: Annotated[bool, Option("--json", help="Write JSON even on a terminal.")] = False,
) -> None:
    """Show versions, where models really run, and which weights have been fetched.

    Exits with 3 if something needs mending, and says how. Example: natadv doctor
    """
    from natadv_cli.output.record_writers import show_table
    from natadv_core.diagnosis import diagnose
    from natadv_core.io.records import dumps

    found = diagnose()
    if json or not console.stdout_is_terminal():
        console.emit(dumps(found))
    else:
        rows = [("platform", found["platform"]), *found["versions"].items()]
        rows += [
            ("provider for large models", found["provider"] or "none"),
            ("GPUs", str(found["gpus"])),
            ("cache", found["cache"]),
        ]
        rows += [(f"{k} weights", path or "not fetched") for k, path in found["weights"].items()]
        show_table(["What", "Found"], rows)
    if found["problems"]:
        raise RunError(". Also, ".join(found["problems"]))
