"""Print the command reference: python docs/reference.py > docs/commands.md"""

import inspect
from collections import Counter
from typing import Literal, get_args, get_origin

from typer.main import get_command

from natadv_cli.main import build_app

SHARED = 3  # an option that so many commands have is described once


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


def describe(parameter):
    """Its names, and its meaning."""
    names = [name if name.startswith("-") else name.upper() for name in parameter.opts]
    words = [parameter.help]
    if get_origin(kind := parameter.type_descriptor.annotation) is Literal:
        words.append(f"One of {', '.join(f'`{choice}`' for choice in get_args(kind))}.")
    if parameter.required:
        words.append("Required.")
    elif parameter.default is not None and parameter.default is not False:
        words.append(f"Default: `{parameter.default}`.")
    return ", ".join(f"`{name}`" for name in names), " ".join(words).replace("|", r"\|")


def table(options):
    return ["| Option | Meaning |", "|---|---|", *(f"| {a} | {b} |" for a, b in options), ""]


def reference():
    found = dict(commands(get_command(build_app())))
    options = {name: list(map(describe, command.params)) for name, command in found.items()}
    counts = Counter(option for own in options.values() for option in own)
    shared = dict(option for option, count in counts.most_common()[::-1] if count >= SHARED)
    lines = ["# Commands", "", "Made from `--help` by `python docs/reference.py`.", ""]
    for name, command in found.items():
        summary, _, example = " ".join(inspect.cleandoc(command.help).split()).partition(
            " Example: "
        )
        lines += [f"## {name}", "", summary, "", "```sh", example, "```", ""]
        if own := [option for option in options[name] if option not in shared.items()]:
            lines += table(own)
        if common := [option[0].split(",")[0] for option in options[name] if option not in own]:
            lines += [f"[Shared](#shared-options): {', '.join(common)}.", ""]
    in_order = [option for option in counts if option in shared.items()]
    return "\n".join([*lines, "## Shared options", "", *table(in_order)])


if __name__ == "__main__":
    print(reference(), end="")
