"""Telling the user how long a check will take: at once, and then on a bar or once a minute."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from natadv_cli.output import console
from natadv_core.text import counted, duration

if TYPE_CHECKING:
    from natadv_core.check.pace import Pace

_FIRST_LINE, _NEXT_LINE, _TICK = 3.0, 60.0, 0.25  # seconds
_WORTH_SAYING = 10  # seconds left


@dataclass(frozen=True)
class CheckProgress:
    """`began` and `deadline` are on the monotonic clock. A pipe has no `total`."""

    pace: Pace
    total: int | None
    began: float
    deadline: float | None

    @contextmanager
    def shown(self) -> Iterator[None]:
        ended = threading.Event()
        with console.gathered_rejections(), self._bar() as move:
            thread = threading.Thread(target=self.watch, args=(ended.wait, move), daemon=True)
            thread.start()
            try:
                yield
            finally:
                ended.set()
                thread.join()

    def watch(self, has_ended: Callable[[float], bool], move: Callable[[], None] | None) -> None:
        """`has_ended` waits for so many seconds. Without a bar to `move`, it says more."""
        due, first = self.began + _FIRST_LINE, True
        while not has_ended(_TICK):
            if move:
                move()
            if time.monotonic() < due or not self.pace.seconds_each:
                continue
            if first and (left := self._seconds_left()) is not None and left < _WORTH_SAYING:
                continue
            if first or not move:
                console.say(f"natadv: {self.status()}")
            due, first = time.monotonic() + _NEXT_LINE, False

    def status(self) -> str:
        done, each, left = self.pace.done, self.pace.seconds_each, self._seconds_left()
        if self.total is None:
            return f"checked {counted(done, 'image')}" + (f", at {each:.2g} s each" if each else "")
        line = f"checked {done:,} of {counted(max(done, self.total), 'image')}"
        if left is None:
            return line
        if self.deadline is not None and left > (allowed := self.deadline - time.monotonic()):
            return f"{line}; --time stops it in {duration(allowed)}, of about {duration(left)}"
        return f"{line}; about {duration(left)} to go"

    def _seconds_left(self) -> float | None:
        if self.total is None or (each := self.pace.seconds_each) is None:
            return None
        return max(0, self.total - self.pace.progress) * each

    def _share(self) -> float:
        share = self.pace.progress / (self.total or 1)
        if self.deadline is None:
            return share
        return max(share, (time.monotonic() - self.began) / (self.deadline - self.began))

    @contextmanager
    def _bar(self) -> Iterator[Callable[[], None] | None]:
        if not os.isatty(2):
            yield None
            return
        from rich.progress import TimeElapsedColumn

        with console.bar(TimeElapsedColumn(), "{task.description}") as bar:
            task = bar.add_task("", total=self.total and 1)
            yield lambda: bar.update(task, completed=self._share(), description=self.status())
