"""Decides whether calls read a dataset in PostgreSQL, or a gateway holds it in memory."""

import asyncio
import time
from math import inf
from typing import TYPE_CHECKING

import sqlalchemy as sa

from vitrine.database import tables
from vitrine.database.database import Database

if TYPE_CHECKING:  # It imports NumPy, which is slow.
    from vitrine.sources.postgresql.reader import Reader

MAX_IN_MEMORY_BYTES = 100 * 10**6  # of JSON, unless a source says where its dataset is to be
RECHECK_SECONDS = 300

_SAMPLED_DOCUMENTS = 200
_SIZE = sa.text(f"""
    WITH total AS (SELECT count(*) FROM documents WHERE dataset = :dataset), sample AS (
        SELECT id FROM (SELECT id, row_number() OVER () AS place FROM documents WHERE dataset = :dataset) AS ids, total
        WHERE place % (count / {_SAMPLED_DOCUMENTS} + 1) = 0
    )
    SELECT avg(octet_length(document::text)) * (TABLE total) FROM documents
    WHERE dataset = :dataset AND id = ANY (ARRAY(TABLE sample))""")


def has_index(connection: sa.Connection, dataset: str) -> bool:
    """Whether one has been built, by any version of Vitrine. A role that was never granted the index sees none."""
    if not connection.scalar(sa.select(sa.func.has_table_privilege(tables.dataset_indexes.name, "SELECT"))):
        return False
    indexes = tables.dataset_indexes.c
    return bool(connection.scalar(sa.select(sa.exists().where(indexes.dataset == dataset, indexes.revision > 0))))


def is_large(connection: sa.Connection, dataset: str) -> bool:
    """Judged from a sample of its documents."""
    return bool((connection.scalar(_SIZE, {"dataset": dataset}) or 0) > MAX_IN_MEMORY_BYTES)


class Placement:
    """Unless it `is_required` to, a dataset stays in PostgreSQL once it has an index. A large one is given an index."""

    def __init__(self, database: Database, dataset: str, language: str, *, is_required: bool) -> None:
        self._database, self._dataset, self._language = database, dataset, language
        self._stays = is_required
        self._reader: Reader | None = None
        self._checking = asyncio.Lock()
        self._checked_revision, self._checked_at = 0, -inf

    async def reader(self, revision: int) -> "Reader | None":
        """None while the dataset is to be held in memory."""
        if not self._stays and self._reader:
            self._stays = self._reader.indexing.has_caught_up
        elif not self._stays and self._is_due(revision):
            async with self._checking:
                if self._is_due(revision):
                    await self._check(revision)
        return self._opened() if self._stays else None

    def cache_bytes(self) -> dict[str, int]:
        return self._reader.cache_bytes() if self._reader else {}

    async def close(self) -> None:
        if self._reader:
            await self._reader.close()

    def _is_due(self, revision: int) -> bool:
        return revision != self._checked_revision and time.monotonic() > self._checked_at + RECHECK_SECONDS

    async def _check(self, revision: int) -> None:
        self._stays = await self._database.read(lambda connection: has_index(connection, self._dataset))
        if not self._stays and await self._database.read(lambda connection: is_large(connection, self._dataset)):
            self._opened().indexing.start()
        self._checked_revision, self._checked_at = revision, time.monotonic()

    def _opened(self) -> "Reader":
        from vitrine.sources.postgresql.reader import Reader

        self._reader = self._reader or Reader(self._database, self._dataset, self._language)
        return self._reader
