"""The options that say which images to read, and how many to work on at once."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from natadv_cli.options.common import DeviceOption
from natadv_core.errors import require_within

if TYPE_CHECKING:
    from natadv_core.runtime.session import Runtime

MOST_THREADS = 8  # past that, threads mostly wait for the interpreter


@dataclass(frozen=True)
class Inputs:
    """What every command that reads images takes."""

    paths: Annotated[
        list[str] | None,
        Argument(help="Images, folders or CSV manifests. None, or -, reads stdin."),
    ] = None
    label: Annotated[str | None, Option(help="The true class of every image: index or name.")] = (
        None
    )
    device: DeviceOption = "auto"
    jobs: Annotated[
        int | None,
        Option(
            "--jobs",
            "-j",
            help="Images in work at once. Default: one per core.",
        ),
    ] = None

    @property
    def workers(self) -> int:
        if self.jobs is not None:
            require_within("--jobs", self.jobs, 1, 256)
        return self.jobs or min(cores(), MOST_THREADS)

    def processes(self, on_gpu: bool) -> int:
        """How many workers to have, where they can be processes."""
        from natadv_core.runtime.gpu import most_workers

        if self.jobs is not None:
            return self.workers
        return min(cores(), most_workers()) if on_gpu else cores()

    @property
    def runtime(self) -> "Runtime":
        """A lone image gets every core; in a batch, the workers share them."""
        from natadv_core.runtime.session import Runtime

        paths = [Path(path) for path in self.paths or []]
        lone = len(paths) == 1 and paths[0].is_file() and paths[0].suffix.lower() != ".csv"
        return Runtime(self.device, cores() if lone else max(1, cores() // self.workers))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
