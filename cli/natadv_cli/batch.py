"""Running a tool over its inputs: in order, several at a time, and past a bad one."""

import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import cv2

from natadv_cli.options.common import numbers
from natadv_cli.options.inputs import Inputs
from natadv_cli.output import console
from natadv_core.attacks.selection import Selection
from natadv_core.data.annotation import to_box
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.io.sources import STDIN, Listing, Source, amended
from natadv_core.io.splits import Splits
from natadv_core.text import tallied

if TYPE_CHECKING:
    from natadv_cli.output.image_writers import SidePictures

type _Job[T] = tuple[str, Future[T]]


class Writer[T](Protocol):
    """Where a command's results go."""

    path: Path | None = None
    """The file or folder that it writes to."""

    def encode(self, sample: Sample) -> T:
        """The slow half of writing. Workers call it."""

    def write(self, encoded: T) -> None: ...

    def close(self) -> None:
        """Write whatever was held back."""
        return


def run[T](
    inputs: Inputs,
    work: Callable[[Sample], Iterable[Sample]],
    writer: Writer[T],
    pictures: SidePictures | None = None,
    selection: Selection | None = None,
) -> None:
    """Apply `work` to each input and write what it yields. `work` itself may write to `pictures`.

    A worker runs `work` as far as its first result. The rest runs on the calling thread, in input
    order: further results are made as they are written, and side effects need no lock.
    """

    def start(sample: Sample) -> Iterator[T]:
        results = map(writer.encode, work(sample))
        return chain(list(islice(results, 1)), results)

    for name, results in each(inputs, start, outputs_of(writer, pictures), selection):
        try:
            for encoded in results:
                writer.write(encoded)
        except InputError as error:
            console.reject(name, error)
    writer.close()
    if pictures:
        pictures.close()


@contextmanager
def shared_with_processes[T](
    work: Callable[[Sample], Iterable[T]],
    make: Callable[[], Callable[[Sample], list[T]]],
    count: int,
) -> Iterator[Callable[[Sample], Iterable[T]]]:
    """Like `work`, but while this process is busy, a sample goes to a worker that `make` sets up.

    Workers start on demand, so a lone image starts none.
    """
    from natadv_core.runtime.processes import in_processes

    free = threading.Lock()

    def shared(sample: Sample) -> list[T]:
        if not free.acquire(blocking=False):
            return submit(sample).result()
        try:
            return list(work(sample))
        finally:
            free.release()

    with in_processes(make, count) as submit:
        yield shared


def outputs_of[T](writer: Writer[T], pictures: SidePictures | None) -> list[Path]:
    return [own.path for own in (writer, pictures) if own and own.path]


def listing(
    inputs: Inputs, selection: Selection, outputs: Sequence[Path] = (), splits: Splits | None = None
) -> Listing:
    """Unless `splits` says which, a model meets the held-out ones, and a new data set has all."""
    usual: Splits = "usual" if selection.model is None else "held-out"
    usual = "all" if selection.unit == "frame" and outputs else usual
    return _listing(tuple(inputs.paths or [STDIN]), tuple(outputs), splits or usual)


def expected(inputs: Inputs) -> int:
    """How many inputs there are, or 0 where only reading them would tell."""
    return listing(inputs, inputs.selection()).count or 0


@cache
def _listing(paths: tuple[str, ...], outputs: tuple[Path, ...], splits: Splits) -> Listing:
    """Once, however many parts of a command ask for it."""
    found = Listing(paths, outputs, splits)
    for remark in found.remarks:
        console.say(f"natadv: {remark}")
    return found


def sources(
    inputs: Inputs, selection: Selection, outputs: Sequence[Path] = (), splits: Splits | None = None
) -> Iterator[Source]:
    if STDIN in (inputs.paths or [STDIN]) and os.isatty(0):
        raise InputError("no input: name images, folders or a manifest, or pipe images in")
    found = iter(listing(inputs, selection, outputs, splits))
    if inputs.box is not None:
        box = {"box": list(to_box(numbers("--box", inputs.box)))}
        found = (amended(source, lambda _: box) for source in found)
    return selection(found)


def say_left_out(selection: Selection) -> None:
    if counts := [tallied(count, cause) for cause, count in selection.left_out.items() if count]:
        console.say(f"natadv: left out {', '.join(counts)}")


def each[T](
    inputs: Inputs,
    work: Callable[[Sample], T],
    outputs: Sequence[Path] = (),
    selection: Selection | None = None,
    splits: Splits | None = None,
) -> Iterator[tuple[str, T]]:
    cv2.setNumThreads(inputs.runtime.threads)  # else its own threads spin beside the workers
    selection = selection or inputs.selection()
    jobs = _submit(sources(inputs, selection, outputs, splits), work, inputs.workers)
    with console.progress(
        "images", lambda: listing(inputs, selection, outputs, splits).count
    ) as advance:
        for name, future in jobs:
            try:
                yield name, future.result()
            except InputError as error:
                console.reject(name, error)
            advance()
    say_left_out(selection)


def _submit[T](
    sources: Iterable[Source], work: Callable[[Sample], T], workers: int
) -> Iterator[_Job[T]]:
    """A thread reads ahead, so that results come out while the input is still stalled."""
    pool = ThreadPoolExecutor(workers)
    ahead: queue.Queue[_Job[T] | Exception | None] = queue.Queue(4 * workers)

    def read() -> None:
        try:
            for source in sources:
                ahead.put((source.name, pool.submit(lambda s: work(s.load()), source)))
            ahead.put(None)
        except Exception as error:
            ahead.put(error)

    threading.Thread(target=read, daemon=True).start()
    while (job := ahead.get()) is not None:
        if isinstance(job, Exception):
            raise job
        yield job
