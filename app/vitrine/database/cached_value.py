"""A value loaded from the database, and loaded again when its revision changes."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar

from vitrine.database.database import Database
from vitrine.database.revisions import Revisions

if TYPE_CHECKING:
    from sqlalchemy import Connection

T = TypeVar("T")


class CachedValue(Generic[T]):
    def __init__(self, database: Database, name: str, load: "Callable[[Connection], T]") -> None:
        self._database = database
        self._name = name
        self._load = load
        self._loading = asyncio.Lock()
        self._cached: tuple[int, T] | None = None

    async def get(self, revisions: Revisions) -> T:
        revision = await revisions.of(self._name)
        if self._cached and self._cached[0] == revision:
            return self._cached[1]
        async with self._loading:
            if not self._cached or self._cached[0] != revision:
                # The value is read after its revision number, so it may be newer than that number, but never older.
                self._cached = revision, await self._database.read(self._load)
            return self._cached[1]
