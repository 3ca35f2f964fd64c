"""The entry point: the commands, and the one place where failures become exit codes."""

import functools
import os
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer

from natadv_cli import console
from natadv_cli.commands import (
    classify,
    compare,
    damage,
    edges,
    export,
    fid,
    leafgrid,
    mask,
    spec,
    train,
)
from natadv_cli.groups import with_groups
from natadv_core.errors import NatadvError, RunError

BAD_INPUT, FAILED, INTERRUPTED, CLOSED_PIPE = 2, 3, 130, 141


def _with_exit_codes(command: Callable[..., None]) -> Callable[..., None]:
    """Catch everything before Typer does: it would exit with 1, which means that a rule failed."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        console.reserve_stdout()
        try:
            command(**arguments)
            code = BAD_INPUT if console.rejections else 0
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


def build_app() -> typer.Typer:
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, context_settings=settings)
    trainers = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help=train.__doc__)
    app.callback()(_root)
    app.add_typer(trainers, name="train")
    tools = (mask.mask, damage.damage, leafgrid.leafgrid, classify.classify, spec.spec)
    others = (edges.edges, compare.compare, fid.fid, export.export)
    for group, commands in ((app, (*tools, *others)), (trainers, train.COMMANDS)):
        for command in commands:
            group.command()(_with_exit_codes(with_groups(command)))
    return app


def main() -> None:
    # natadv spreads images over the cores itself; BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    build_app()(prog_name="natadv")
