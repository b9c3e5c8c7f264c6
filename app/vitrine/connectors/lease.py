"""The right to sync a mirror, which one process has at a time.

A lease runs out unless it is renewed, so another process takes over from one that has died. Every write renews it in
the same transaction, so a process that has lost it without noticing cannot write.
"""

import secrets
from typing import Any

import sqlalchemy as sa

from vitrine.database import tables
from vitrine.database.clock import database_time
from vitrine.database.database import Database
from vitrine.runtime.errors import Unavailable

LEASE_SECONDS = 6.0

_mirrors = tables.mirrors.c


class LeaseLost(Unavailable):
    """Another process syncs the mirror now."""


class Lease:
    def __init__(self, database: Database, dataset: str) -> None:
        self.database = database
        self.dataset = dataset
        self._holder = secrets.token_hex(16)
        self._mine = tables.mirrors.update().filter_by(dataset=dataset, holder=self._holder)

    async def acquire(self) -> bool:
        def is_held(connection: sa.Connection) -> bool:
            held = sa.exists().where(_mirrors.dataset == self.dataset, ~self._is_free(database_time(connection)))
            return bool(connection.scalar(sa.select(held)))

        def take(connection: sa.Connection) -> bool:
            now = database_time(connection)
            values = {"holder": self._holder, "held_until": now + LEASE_SECONDS}
            insert = tables.insert(connection, tables.mirrors).values(dataset=self.dataset, **values)
            upsert = insert.on_conflict_do_update(index_elements=["dataset"], set_=values, where=self._is_free(now))
            return connection.scalar(upsert.returning(_mirrors.holder)) is not None

        # It reads first, so that the processes that stand by do not keep taking SQLite's write lock.
        return not await self.database.read(is_held) and await self.database.run(take)

    def renew(self, connection: sa.Connection, **values: Any) -> None:
        """Also sets these columns of the mirror's row, which stays locked until the transaction ends."""
        renewal = self._mine.values(held_until=database_time(connection) + LEASE_SECONDS, **values)
        if not connection.execute(renewal).rowcount:
            raise LeaseLost("Another process has taken over the sync.")

    def release(self, connection: sa.Connection) -> None:
        connection.execute(self._mine.values(holder=None))

    def _is_free(self, now: float) -> sa.ColumnElement[bool]:
        return _mirrors.holder.is_(None) | (_mirrors.holder == self._holder) | (_mirrors.held_until < now)
