"""The entry point: the commands, and the one place where failures become exit codes."""

import functools
import importlib
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from natadv_cli import console
from natadv_cli.groups import with_groups
from natadv_core.errors import NatadvError, RunError

RULE_FAILED, BAD_INPUT, FAILED, INTERRUPTED, CLOSED_PIPE = 1, 2, 3, 130, 141

# Each command, and its module in natadv_cli.commands.
COMMANDS = {
    **{name: name for name in ("mask", "damage", "restore", "purify", "leafgrid")},
    **dict.fromkeys(("shadow", "laser", "reflect", "recolor"), "baselines"),
    **{name: name for name in ("weather", "classify", "spec", "check", "survive")},
    **{name: name for name in ("edges", "compare", "fid", "explain")},
    "print": "printing",
    "doctor": "doctor",
    "export": "export",
    "train": "train",
}


def _with_exit_codes(command: Callable[..., None]) -> Callable[..., None]:
    """Catch everything before Typer does: it would exit with 1, which means that a rule failed."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        console.reserve_stdout()
        try:
            command(**arguments)
            code = BAD_INPUT if console.rejections else RULE_FAILED if console.rule_failed else 0
        except BrokenPipeError:
            code = CLOSED_PIPE
        except KeyboardInterrupt:
            code = INTERRUPTED
        except NatadvError as error:
            console.say(f"natadv: {error}")
            code = FAILED if isinstance(error, RunError) else BAD_INPUT
        except (OSError, MemoryError) as error:
            console.say(f"natadv: {str(error) or 'out of memory'}")
            code = FAILED
        except Exception:
            traceback.print_exc()
            code = FAILED
        sys.stderr.flush()
        os._exit(code)  # at once: after a failure, workers may be mid-search or waiting on stdin

    return run


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"natadv {version('natadv')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Test traffic-sign classifiers against wear and fallen leaves.

    Example: natadv damage sign.png --alpha 0.8 | natadv classify
    """


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, context_settings=settings)
    app.callback()(_root)
    for name in names:
        module = importlib.import_module(f"natadv_cli.commands.{COMMANDS[name]}")
        if name == "train":
            group = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help=module.__doc__)
            app.add_typer(group, name=name)
            for command in module.COMMANDS:
                group.command()(_with_exit_codes(with_groups(command)))
        else:
            command = getattr(module, "print_" if name == "print" else name)
            app.command(name)(_with_exit_codes(with_groups(command)))
    return app


def main() -> None:
    # natadv spreads images over the cores itself; BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    # Typer builds every command that it is given, at some milliseconds each.
    build_app(COMMANDS.keys() & sys.argv[1:2] or COMMANDS)(prog_name="natadv")
