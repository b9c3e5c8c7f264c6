"""Deletes the stored embeddings that no process has used for a long time.

No process knows what the other replicas, sources and models need. So each marks the embeddings that it holds, and any
of them deletes those that nobody has marked. One that is deleted too soon is only made again.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from vitrine.database import tables
from vitrine.database.clock import database_time
from vitrine.database.database import Database

UNUSED_SECONDS = 30 * 86_400
MARK_AGAIN_SECONDS = 86_400  # A newer mark is left as it is, so that restarts and replicas write little.
BATCH_ROWS = 500  # to a transaction, so that no other writer waits long

_columns = tables.embeddings.c


def mark_used(database: Database, keys: Sequence[str]) -> None:
    """Blocks."""
    for start in range(0, len(keys), BATCH_ROWS):
        with database.transaction() as connection:
            now = database_time(connection)
            rows = _not_used_since(now - MARK_AGAIN_SECONDS, keys[start : start + BATCH_ROWS])
            connection.execute(tables.embeddings.update().where(rows).values(used_at=now))


def delete_unused(database: Database) -> int:
    """Blocks. Returns how many it deleted."""
    with database.snapshot() as connection:
        before = database_time(connection) - UNUSED_SECONDS
        keys = connection.scalars(sa.select(_columns.key).where(_columns.used_at < before)).all()
    deleted = 0
    for start in range(0, len(keys), BATCH_ROWS):
        with database.transaction() as connection:
            rows = _not_used_since(before, keys[start : start + BATCH_ROWS])
            deleted += connection.execute(tables.embeddings.delete().where(rows)).rowcount
    return deleted


def _not_used_since(moment: float, keys: Sequence[str]) -> sa.ColumnElement[bool]:
    """Skips the rows that another replica is writing, so that two of them cannot deadlock."""
    rows = sa.select(_columns.key).where(_columns.key.in_(keys), _columns.used_at < moment)
    return _columns.key.in_(rows.with_for_update(skip_locked=True))
