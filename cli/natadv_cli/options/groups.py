"""Let commands share options: a dataclass parameter stands for one option per field."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, and hand the command the dataclass."""

    @functools.wraps(command)
    def run(**values: Any) -> None:
        _call(command, values)

    keywords = [option.replace(kind=inspect.Parameter.KEYWORD_ONLY) for option in _options(command)]
    run.__dict__["__signature__"] = inspect.Signature(keywords)
    run.__annotations__ = {option.name: option.annotation for option in keywords}
    return run


@functools.cache
def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Its own options first, then its groups."""
    return sorted(inspect.signature(function).parameters.values(), key=_is_group)


def _is_group(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation)


def _options(function: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    for parameter in _parameters(function):
        yield from _options(parameter.annotation) if _is_group(parameter) else [parameter]


def _call(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    return function(
        **{
            p.name: _call(p.annotation, values) if _is_group(p) else values[p.name]
            for p in _parameters(function)
        }
    )
