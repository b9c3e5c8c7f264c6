"""A record of every tool call. A call only appends to a list; a background task writes the list in batches."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from vitrine.auth.caller import Caller
from vitrine.database.database import Database
from vitrine.observability import metrics
from vitrine.runtime.errors import for_operator

if TYPE_CHECKING:
    from sqlalchemy import Connection

MAX_QUERY_CHARACTERS = 4000
MAX_WAITING_RECORDS = 50_000
BATCH_RECORDS = 2000
FLUSH_SECONDS = 1
PRUNE_SECONDS = 3600

Outcome = Literal["ok", "empty", "warning", "error", "cancelled"]

log = logging.getLogger(__name__)


class AuditLog:
    def __init__(self, database: Database, days: float) -> None:
        self._database = database
        self._days = days
        self._waiting: list[dict[str, Any]] = []
        self._writing = asyncio.Lock()
        self._closing = asyncio.Event()
        self._writer: asyncio.Task[None] | None = None
        self._failing = False

    def call(self, caller: Caller, endpoint: str, version: str, tool: str, arguments: Mapping[str, Any]) -> "Call":
        """Use it as a context around the call. `tool` becomes a metric's label, so it is never a caller's own text."""
        query = arguments.get("query")
        query = query[:MAX_QUERY_CHARACTERS] if isinstance(query, str) else None
        return Call(
            self,
            {
                "caller": caller.label,
                "endpoint": endpoint,
                "endpoint_version": version,
                "tool": tool,
                "query": query,
                "rows": None,
                "outcome": "ok",
            },
        )

    def add(self, record: dict[str, Any]) -> None:
        metrics.count_call(record["endpoint"], record["tool"], record["outcome"], record["microseconds"] / 1e6)
        if len(self._waiting) < MAX_WAITING_RECORDS:
            self._waiting.append(record)
        else:
            metrics.LOST_RECORDS.inc()

    def start(self) -> None:
        self._writer = asyncio.create_task(self._keep_writing())

    async def close(self) -> None:
        # The writer is asked, not cancelled: a batch already in its thread would be written twice.
        self._closing.set()
        if self._writer:
            await self._writer
        await self.flush()
        if self._waiting:
            log.error("%d audit records are lost, since the database cannot be written", len(self._waiting))

    async def flush(self) -> None:
        """Writes what is waiting now. While the database is away, it goes on waiting."""
        async with self._writing:
            for _ in range(0, len(self._waiting), BATCH_RECORDS):
                if not await asyncio.shield(self._write_batch()):
                    return

    async def prune(self) -> None:
        """Deletes the records past their retention, in transactions short enough not to hold up other writers."""
        before = time.time() - self._days * 86_400
        while await self._database.run(lambda connection: _delete_some(connection, before)):
            if self._closing.is_set():
                return

    async def _write_batch(self) -> bool:
        batch = self._waiting[:BATCH_RECORDS]
        del self._waiting[:BATCH_RECORDS]
        try:
            await self._database.run(lambda connection: _write(connection, batch))
        except Exception as error:
            self._waiting[:0] = batch
            if not self._failing:
                log.error("Audit records wait, since the database cannot be written: %s", for_operator(error))
            self._failing = True
            return False
        self._failing = False
        return True

    async def _keep_writing(self) -> None:
        next_pruning = time.monotonic()
        while not await self._closed_within(FLUSH_SECONDS):
            await self.flush()
            if time.monotonic() >= next_pruning:
                next_pruning = time.monotonic() + PRUNE_SECONDS
                try:
                    await self.prune()
                except Exception as error:
                    log.error("Old audit records could not be deleted: %s", for_operator(error))

    async def _closed_within(self, seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._closing.wait(), seconds)
        return self._closing.is_set()


class Call:
    """Times a call and records how it ended. Neither its result nor its error is kept: both may quote content."""

    __slots__ = ("_log", "_record", "_started")

    def __init__(self, audit: AuditLog, record: dict[str, Any]) -> None:
        self._log = audit
        self._record = record

    def answered(self, rows: int | None, warned: bool) -> None:
        self._record["rows"] = rows
        self._record["outcome"] = "warning" if warned else "empty" if rows == 0 else "ok"

    def __enter__(self) -> "Call":
        self._record["at"] = time.time_ns() // 1_000_000
        self._started = time.perf_counter_ns()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._record["microseconds"] = (time.perf_counter_ns() - self._started) // 1000
        if kind is not None:
            self._record["outcome"] = "cancelled" if kind is asyncio.CancelledError else "error"
        self._log.add(self._record)


def _write(connection: "Connection", batch: list[dict[str, Any]]) -> None:
    from vitrine.database.tables import audit_records

    connection.execute(audit_records.insert(), batch)


def _delete_some(connection: "Connection", before: float) -> int:
    from vitrine.database.tables import audit_records as records

    expired = records.select().with_only_columns(records.c.id).where(records.c.at < int(before * 1000))
    return connection.execute(records.delete().where(records.c.id.in_(expired.limit(BATCH_RECORDS)))).rowcount
