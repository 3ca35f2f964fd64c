"""Let commands share options: a dataclass parameter stands for one option per field."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and hand the command the dataclass."""
    own = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(parameter.annotation).parameters
        for name, parameter in own.items()
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation)
    }
    flat = [p for name, p in own.items() if name not in groups]
    flat += [p for fields in groups.values() for p in fields.values()]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, fields in groups.items():
            values[name] = own[name].annotation(**{field: values.pop(field) for field in fields})
        command(**values)

    keywords = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in flat]
    run.__dict__["__signature__"] = inspect.Signature(keywords)
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
