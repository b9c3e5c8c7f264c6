"""The database, opened and migrated on first use, so that a gateway that needs none pays nothing for it."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from vitrine.database.failures import reported
from vitrine.database.revisions import Probe, Revisions, SqliteProbe

if TYPE_CHECKING:
    from sqlalchemy import Connection, Engine, Executable, Row

__all__ = ["Database", "Revisions"]

T = TypeVar("T")

THREADS = 12

_migrating = threading.Lock()  # Alembic keeps its context in a global


class Database:
    def __init__(self, url: str) -> None:
        self._url = url
        self._migrated = False
        self._probe: Probe | None = None
        self._threads = ThreadPoolExecutor(THREADS, thread_name_prefix="database")

    @cached_property
    def engine(self) -> Engine:
        from vitrine.database.engines import create_engine

        return create_engine(self._url)

    @property
    def is_postgresql(self) -> bool:
        return self._url.startswith("postgres")

    def migrate(self) -> None:
        """Safe when replicas start together. Where the schema is up to date, it only reads."""
        if self._migrated:
            return
        from vitrine.database import engines, migration

        with reported():
            with self.engine.connect().execution_options(**engines.snapshot_options(self.engine)) as connection:
                current = migration.is_current(connection)
            if not current:
                with _migrating, self.engine.begin() as connection:
                    migration.upgrade(connection)
        self._migrated = True

    @contextmanager
    def transaction(self, **options: Any) -> Iterator[Connection]:
        """Blocks. Commits at the end, or rolls back on an exception."""
        self.migrate()
        with reported(), self.engine.connect().execution_options(**options) as connection, connection.begin():
            yield connection

    def snapshot(self) -> AbstractContextManager[Connection]:
        """Blocks. A transaction that only reads, sees one state throughout, and never waits for a writer."""
        from vitrine.database.engines import snapshot_options

        return self.transaction(**snapshot_options(self.engine))

    async def run(self, work: Callable[[Connection], T]) -> T:
        """Does the work in one `transaction`, off the event loop."""
        return await self._in_thread(self.transaction, work)

    async def read(self, work: Callable[[Connection], T]) -> T:
        """Does the work in one `snapshot`, off the event loop."""
        return await self._in_thread(self.snapshot, work)

    async def fetch(self, query: Executable, parameters: Mapping[str, Any]) -> Sequence[Row[*tuple[Any, ...]]]:
        """The rows of one query. That sees one state by itself, so it is spared the round trips of a transaction."""
        from vitrine.database.engines import statement_options

        return await self._in_thread(
            lambda: self.transaction(**statement_options(self.engine)),
            lambda connection: connection.execute(query, parameters).all(),
        )

    def revisions(self) -> Revisions:
        """Make one for each call."""
        return Revisions(self._read_revisions)

    async def close(self) -> None:
        if self._probe:
            self._probe.close()
            self._probe = None
        if "engine" in self.__dict__:
            self.engine.dispose()

    async def _in_thread(
        self, begin: Callable[[], AbstractContextManager[Connection]], work: Callable[[Connection], T]
    ) -> T:
        def job() -> T:
            with begin() as connection:
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._threads, job)

    async def _read_revisions(self) -> dict[str, int]:
        if not self._migrated:
            await asyncio.get_running_loop().run_in_executor(self._threads, self.migrate)
        if self._probe is None:
            self._probe = self._create_probe()
        return await self._probe.read()

    def _create_probe(self) -> Probe:
        if self.engine.dialect.name == "sqlite":
            return SqliteProbe(self.engine)
        from vitrine.database.postgresql_probe import PostgresqlProbe

        return PostgresqlProbe(self.engine)
