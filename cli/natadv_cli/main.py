"""The entry point: the commands, and the one place where failures become exit codes."""

import functools
import gc
import importlib
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from natadv_cli.options.groups import with_groups
from natadv_cli.options.sections import COMMAND_SECTIONS, option_sections
from natadv_cli.output import console
from natadv_core.errors import InputError, NatadvError, RunError, is_out_of_memory
from natadv_core.perturbations.registry import REGISTRY

RULE_FAILED, BAD_INPUT, FAILED, INTERRUPTED, CLOSED_PIPE = 1, 2, 3, 130, 141

# Each command, and its module in natadv_cli.commands.
COMMANDS = {
    **{name: name for section in COMMAND_SECTIONS.values() for name in section},
    **{name: "perturb" for name, kind in REGISTRY.items() if kind.summary},
    "print": "printing",
}


def _exit_after(*actions: Callable[[], object]) -> NoReturn:
    """Python and Typer exit with 1 on any failure, but here 1 means that a rule failed."""
    complaint = ""
    try:
        for action in actions:
            action()
        code = BAD_INPUT if console.rejections else RULE_FAILED if console.rule_failed else 0
    except BrokenPipeError:
        code = CLOSED_PIPE
    except KeyboardInterrupt:
        code = INTERRUPTED
    except SystemExit as stop:  # from Typer, after help or a usage error
        closed = isinstance(stop.__context__, BrokenPipeError)
        code = CLOSED_PIPE if closed else stop.code if stop.code in (0, INTERRUPTED) else BAD_INPUT
    except Exception as error:
        complaint, code = _complaint(error)
        if not complaint:
            with suppress(OSError):
                traceback.print_exc()
    with suppress(OSError):  # stderr may be what failed
        if complaint:
            console.say(f"natadv: {complaint}")
        print(end="", file=sys.stderr, flush=True)
    os._exit(code)  # at once: after a failure, workers may be mid-search or waiting on stdin


def _complaint(error: Exception) -> tuple[str, int]:
    """What to say of a failure, and the exit code. Only a fault of natadv's gets a traceback."""
    if is_out_of_memory(error):
        return "out of memory; lower --jobs or --batch, or use smaller images", FAILED
    if isinstance(error, NatadvError):
        return console.with_flags(error), FAILED if isinstance(error, RunError) else BAD_INPUT
    return str(error) if isinstance(error, OSError) else "", FAILED


def _with_exit_codes(command: Callable[..., None]) -> Callable[..., None]:
    """Catch a command's failures before Typer does."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        gc.freeze()
        gc.enable()
        console.reserve_stdout()
        _exit_after(_refuse_empty_values, lambda: command(**arguments))

    return run


def _refuse_empty_values() -> None:
    """An unset variable gives one, and as a path it would mean the current folder."""
    for word, following in pairwise([*sys.argv, None]):
        if re.fullmatch(r"--?\w[\w-]*" + ("" if following == "" else "="), word or ""):
            raise InputError(f"{word} has an empty value; check the variable that should hold it")


class _Command(TyperCommand):
    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        """Keep the example on one line, so that it can be pasted."""
        self.help = re.sub(r"\s+Example:", "\n\n\b\nExample:", self.help or "")
        super().format_help_text(ctx, formatter)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        parameters = {str(own.name): own for own in self.get_params(ctx)}
        rows = {name: row for name, own in parameters.items() if (row := own.get_help_record(ctx))}
        arguments = [name for name in rows if parameters[name].param_type_name == "argument"]
        sections = {"Arguments": arguments, "Options": (), **option_sections(set(rows))}
        _write_sections(formatter, rows, sections, "Options")


class _Root(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rows = {name: (name, own.get_short_help_str(200)) for name, own in self.commands.items()}
        _write_sections(formatter, rows, COMMAND_SECTIONS, "More ways to change a sign")


def _write_sections(
    formatter: Any,
    rows: dict[str, tuple[str, str]],
    sections: Mapping[str, Sequence[str]],
    catch_all: str,
) -> None:
    """The rows that no section names go under the title `catch_all`."""
    others = [name for name in rows if not any(name in own for own in sections.values())]
    for title, names in sections.items():
        if own := [rows[n] for n in (*names, *others * (title == catch_all)) if n in rows]:
            with formatter.section(title):
                formatter.write_dl(own)


def _add(app: typer.Typer, command: Callable[..., None], name: str | None = None) -> None:
    summary = (command.__doc__ or "").partition("\n")[0]  # by default it is cut short
    app.command(name, cls=_Command, short_help=summary)(_with_exit_codes(with_groups(command)))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"natadv {version('natadv')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Test traffic-sign classifiers and detectors against wear and fallen leaves.

    Example: natadv damage sign.png --alpha 0.8 | natadv classify
    """


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(
        cls=_Root, no_args_is_help=True, rich_markup_mode=None, context_settings=settings
    )
    app.callback()(_root)
    for name in names:
        module = importlib.import_module(f"natadv_cli.commands.{COMMANDS[name]}")
        if name == "train":
            about = f"{module.__doc__}\n\nExample: natadv train classifier signs/ -o runs/net"
            group = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help=about)
            app.add_typer(group, name=name)
            for command in module.COMMANDS:
                _add(group, command)
        elif COMMANDS[name] == "perturb":
            _add(app, module.command_for(name), name)
        else:
            _add(app, getattr(module, "print_" if name == "print" else name), name)
    return app


def main() -> None:
    # natadv spreads images over the cores itself; BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # until a command runs: Typer's imports leave nothing to collect
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
        os.environ["PYTHONWARNINGS"] = "ignore"  # in the processes that it starts too
    # Typer builds every command that it is given, at some milliseconds each.
    names = COMMANDS.keys() & sys.argv[1:2] or COMMANDS
    _exit_after(lambda: build_app(names)(prog_name="natadv"))
