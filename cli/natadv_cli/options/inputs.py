"""The options that say which images to read, and how many to work on at once."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from natadv_cli.options.common import DeviceOption
from natadv_core.errors import require_within

if TYPE_CHECKING:
    from natadv_core.attacks.selection import Selection, Unit
    from natadv_core.models.scorer import Scorer
    from natadv_core.runtime.session import Runtime

_LISTS = (".csv", ".tsv", ".yaml", ".yml", ".json", ".txt")
MOST_THREADS = 8  # past that, threads mostly wait for the interpreter


@dataclass(frozen=True)
class Inputs:
    """What every command that reads images takes."""

    paths: Annotated[
        list[str] | None,
        Argument(
            help="Images, folders, manifests or annotated data sets. None, or -, reads stdin."
        ),
    ] = None
    label: Annotated[str | None, Option(help="The true class of every image: index or name.")] = (
        None
    )
    box: Annotated[str | None, Option(help="The sign in every frame: X1,Y1,X2,Y2 in pixels.")] = (
        None
    )
    class_map: Annotated[
        Path | None, Option(help="The data's class names to the model's: YAML, JSON or CSV.")
    ] = None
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

    def selection(
        self, model: Scorer | None = None, *, least_side: float = 0, unit: Unit = "sign"
    ) -> Selection:
        from natadv_core.attacks.selection import Selection
        from natadv_core.io.class_map import read_class_map

        names = {} if self.class_map is None else read_class_map(self.class_map)
        return Selection(model, names, least_side, unit, self.label)

    def processes(self, on_gpu: bool) -> int:
        """How many workers to have, where they can be processes."""
        from natadv_core.runtime.gpu import most_workers

        if self.jobs is not None:
            return self.workers
        return min(cores(), most_workers()) if on_gpu else cores()

    @property
    def runtime(self) -> Runtime:
        """A lone image gets every core; in a batch, the workers share them."""
        from natadv_core.runtime.session import Runtime

        paths = [Path(path) for path in self.paths or []]
        lone = len(paths) == 1 and paths[0].is_file() and paths[0].suffix.lower() not in _LISTS
        return Runtime(self.device, cores() if lone else max(1, cores() // self.workers))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
