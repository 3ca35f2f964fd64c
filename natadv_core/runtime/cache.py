"""A per-user store for results that are slow to compute and safe to lose."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from natadv_core.errors import RunError


def cache_folder() -> Path:
    return Path(os.environ.get("NATADV_CACHE") or platformdirs.user_cache_path("natadv"))


class Cache:
    """Bytes by key, shared safely by threads and processes. Disabled, it lasts for one run."""

    def __init__(self, *, enabled: bool = True) -> None:
        self._path, self._lock = cache_folder() / "features-1.sqlite", threading.Lock()
        with self._access():
            if enabled:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._db = sqlite3.connect(
                self._path if enabled else "", timeout=60, check_same_thread=False
            )
            self._db.execute(
                "create table if not exists entries (key text primary key, value blob)"
            )

    def get(self, key: str) -> bytes | None:
        with self._access():
            rows = self._db.execute("select value from entries where key = ?", (key,)).fetchall()
        return bytes(rows[0][0]) if rows else None

    def put(self, entries: dict[str, bytes]) -> None:
        with self._access(), self._db:
            self._db.executemany("replace into entries values (?, ?)", entries.items())

    @contextmanager
    def _access(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise RunError(
                f"cannot use the cache {self._path} ({error}); delete it, point NATADV_CACHE at "
                "another folder, or pass `no_cache=`"
            ) from error
