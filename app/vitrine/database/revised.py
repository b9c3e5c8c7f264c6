"""A value loaded from the database, and loaded again when its revision changes."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar

from vitrine.database.database import Database
from vitrine.database.revisions import Revisions

if TYPE_CHECKING:
    from sqlalchemy import Connection

T = TypeVar("T")


class Revised(Generic[T]):
    def __init__(self, database: Database, name: str, load: "Callable[[Connection], T]") -> None:
        self._database = database
        self._name = name
        self._load = load
        self._loading = asyncio.Lock()
        self._held: tuple[int, T] | None = None

    async def get(self, revisions: Revisions) -> T:
        revision = await revisions.of(self._name)
        if self._held and self._held[0] == revision:
            return self._held[1]
        async with self._loading:
            if not self._held or self._held[0] != revision:
                # Read after the revision was, so it may be newer than its label, and never older.
                self._held = revision, await self._database.read(self._load)
            return self._held[1]
