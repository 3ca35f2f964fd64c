"""Saying a cause once, however many inputs of a batch it spoils."""

import re
import threading
from collections import defaultdict
from collections.abc import Callable

from natadv_core.text import listed

_WAIT = 15  # seconds
_MOST_LINES = 2
_PARTICULARS = re.compile(r"cannot read .*:|'[^']*'(, '[^']*')*|\[.*?\]|[^\s]*[/\d][^\s]*")


class Rejections:
    """It holds them until the batch ends. In a long one, each new cause is said after a wait."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._lock = say, threading.Lock()
        self._by_cause = defaultdict[str, list[tuple[str, str]]](list)
        self._said = dict[str, int]()
        self._timer: threading.Timer | None = None

    def add(self, name: str, message: str) -> None:
        with self._lock:
            self._by_cause[cause := _PARTICULARS.sub("", message)].append((name, message))
            if cause not in self._said and self._timer is None:
                self._timer = threading.Timer(_WAIT, self._flush, [False])
                self._timer.daemon = True
                self._timer.start()

    def close(self) -> None:
        self._flush(True)

    def _flush(self, final: bool) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = None
            for cause, held in self._by_cause.items():
                if (said := self._said.get(cause, 0)) == 0 or (final and said < len(held)):
                    self._report(held, said, "in all" if final else "so far")
                    self._said[cause] = len(held)

    def _report(self, held: list[tuple[str, str]], said: int, when: str) -> None:
        if len(held) <= _MOST_LINES:
            for name, message in held[said:]:
                self._say(f"natadv: {name}: {message}")
            return
        (name, message), *others = held[said:]
        also = f", with {listed([own for own, _ in others], 3)}" if others else ""
        self._say(f"natadv: {name}: {message} ({len(held):,} like it {when}{also})")
