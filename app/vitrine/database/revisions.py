"""The one round trip of a call: the revisions of the endpoints, the tokens and every dataset."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from vitrine.database.failures import DatabaseUnavailable

if TYPE_CHECKING:
    from sqlalchemy import Engine

ENDPOINTS = "endpoints"
TOKENS = "tokens"
OAUTH_CONNECTIONS = "oauth_connections"
CLOCK = "clock"  # not a revision: the database's time, in milliseconds since the epoch


def dataset_key(dataset: str) -> str:
    return f"dataset:{dataset}"


def heartbeat_key(dataset: str) -> str:
    """Not a revision: the CLOCK when a mirror was last known to be complete."""
    return f"heartbeat:{dataset}"


class Revisions:
    """The database's revision numbers as one call sees them. They are read together, once, when first asked for."""

    __slots__ = ("_known", "_read", "began")

    def __init__(self, read: Callable[[], Awaitable[dict[str, int]]]) -> None:
        self.began = time.perf_counter()
        self._read = read
        self._known: dict[str, int] | None = None

    async def of(self, name: str) -> int:
        """A number that changes with every committed write, or 0 where there has been none."""
        if self._known is None:
            self._known = await self._read()
        return self._known.get(name, 0)


class Probe(Protocol):
    """Reads the `revisions` table. Every call does so, so each kind of database has a fast way of its own."""

    async def read(self) -> dict[str, int]:
        """All revisions, from a query that started after this was called, so that no earlier write is missed."""

    def close(self) -> None: ...


class SqliteProbe:
    """Reads on the event loop: in WAL mode that takes microseconds, and waits for no writer."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._path = Path(engine.url.database or "").absolute()
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None

    async def read(self) -> dict[str, int]:
        try:
            known = dict(self._connect().execute("SELECT name, revision FROM revisions"))
        except (OSError, sqlite3.Error) as error:
            self.close()
            raise DatabaseUnavailable(error) from error
        known[CLOCK] = time.time_ns() // 1_000_000
        return known

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connect(self) -> sqlite3.Connection:
        # An open connection would go on reading a file that has been deleted or replaced.
        inode = os.stat(self._path).st_ino  # noqa: PTH116 - twice as quick
        if self._inode not in (None, inode):
            self.close()
            self._engine.dispose()
        if self._connection is None:
            self._connection = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            self._inode = inode
        return self._connection
