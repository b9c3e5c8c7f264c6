"""Writes documents to a dataset in the database: all or nothing, and only those that differ from what is there."""

import re
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import orjson
import sqlalchemy as sa

from app.content.stored_documents import MAX_DELTA
from app.database import tables
from app.database.database import Database
from app.database.revisions import dataset_key, heartbeat_key
from app.errors import Conflict, Problem
from query import Document

Row = tuple[str, str]  # a document's id and JSON

MAX_ID_BYTES = 1024  # well within what PostgreSQL can index

_DIFFERENT = """
    FROM staged WHERE NOT EXISTS (
        SELECT 1 FROM documents
        WHERE dataset = :dataset AND documents.id = staged.id AND CAST(documents.document AS text) = staged.document
    )"""
_MERGE = """
    INSERT INTO documents (dataset, id, document) SELECT :dataset, id, {document} {rows}
    ON CONFLICT (dataset, id) DO UPDATE SET document = excluded.document"""
_LACKING = "SELECT id FROM documents WHERE dataset = :dataset EXCEPT SELECT id FROM staged"


@dataclass(frozen=True)
class Outcome:
    read: int
    written: int  # new, or different from what was there
    deleted: int


def check_dataset_name(name: str) -> str:
    """Users' names have no colon, which leaves those that do for knowledge bases."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise Problem("A dataset's name is letters, digits, _, . and -, at most 64, and starts with a letter or digit.")
    return name


def import_documents(
    database: Database, dataset: str, documents: Iterable[Document], *, replace: bool = False, followed: bool = False
) -> Outcome:
    """Upserts documents of distinct ids in one transaction. `replace` also deletes all others.

    `followed` starts the dataset's heartbeat in the same transaction; a replacement that is not followed ends it.
    """
    with database.transaction(sqlite_begin="BEGIN DEFERRED") as connection:
        rows = map(_row, documents)
        if _is_pg(connection) and _is_empty_once_claimed(connection, dataset):
            outcome = _fill(connection, dataset, rows)
        else:
            outcome = _reconcile(connection, dataset, rows, replace=replace)
        if not outcome.read:
            _declare(connection, dataset)
        if followed:
            record_heartbeat(connection, dataset)
        elif replace:
            connection.execute(tables.revisions.delete().where(tables.revisions.c.name == heartbeat_key(dataset)))
    return outcome


def write_changes(
    connection: sa.Connection, dataset: str, upserts: Iterable[Document], deletes: Collection[str]
) -> None:
    """Writes a few documents within the caller's transaction, deletions first."""
    if deletes:
        delete = sa.text("DELETE FROM documents WHERE dataset = :dataset AND id = :id")
        connection.execute(delete, [{"dataset": dataset, "id": id} for id in deletes])
    if rows := [{"dataset": dataset, "id": id, "document": text} for id, text in map(_row, upserts)]:
        upsert = sa.text("""
            INSERT INTO documents (dataset, id, document) VALUES (:dataset, :id, :document)
            ON CONFLICT (dataset, id) DO UPDATE SET document = excluded.document""")
        connection.execute(upsert, rows)


def record_heartbeat(connection: sa.Connection, dataset: str, age: float = 0) -> None:
    """Records that a mirror was complete `age` seconds ago, by the database's clock, which every gateway reads."""
    now = (
        connection.scalar(sa.text("SELECT date_part('epoch', clock_timestamp())"))
        if _is_pg(connection)
        else time.time()
    )
    beat = {"revision": int((now - age) * 1000)}
    insert = tables.insert(connection, tables.revisions).values(name=heartbeat_key(dataset), **beat)
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_=beat))


def _is_pg(connection: sa.Connection) -> bool:
    return connection.dialect.name == "postgresql"


def _row(document: Document) -> Row:
    document_id = str(document["_id"])
    if "\0" in document_id or (len(document_id) > MAX_ID_BYTES // 4 and len(document_id.encode()) > MAX_ID_BYTES):
        raise Problem(f"The _id {document_id[:60]!r} cannot be stored: an id has no NUL, and at most 1,024 bytes.")
    return document_id, orjson.dumps(document).decode()


def _is_empty_once_claimed(connection: sa.Connection, dataset: str) -> bool:
    """Waits for other imports of the dataset, since two replacements at once would leave a mixture."""
    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(dataset_key(dataset)))))
    return not connection.scalar(sa.select(sa.exists().where(tables.documents.c.dataset == dataset)))


def _fill(connection: sa.Connection, dataset: str, rows: Iterable[Row]) -> Outcome:
    """With nothing to compare them with, rows go straight in, while the next are still being parsed."""
    try:
        count = _copy(connection, "documents (dataset, id, document)", ((dataset, *row) for row in rows))
    except connection.dialect.loaded_dbapi.IntegrityError:
        raise Conflict(f"Another writer added one of these ids to {dataset} meanwhile. Import again.") from None
    return Outcome(count, count, 0)


def _reconcile(connection: sa.Connection, dataset: str, rows: Iterable[Row], *, replace: bool) -> Outcome:
    """Rows go to a temporary table first, so that a slow producer keeps no other writer waiting."""
    if _is_pg(connection):
        connection.exec_driver_sql('CREATE TEMPORARY TABLE staged (id text COLLATE "C", document text)')
        read = _copy(connection, "staged", rows)
    else:
        connection.exec_driver_sql("CREATE TEMPORARY TABLE staged (id text, document text)")
        cursor: Any = connection.connection.cursor()  # the driver's own takes a stream
        read = cursor.executemany("INSERT INTO staged VALUES (?, ?)", rows).rowcount
        connection.exec_driver_sql("DELETE FROM pending_changes WHERE false")  # takes the write lock before any read
    with _noted_in_bulk(connection, dataset, replace=replace):
        deleted = _delete_lacking(connection, dataset) if replace else 0
        written = _merge(connection, dataset)
    connection.exec_driver_sql("DROP TABLE staged")
    return Outcome(read, written, deleted)


def _copy(connection: sa.Connection, target: str, rows: Iterable[tuple[str, ...]]) -> int:
    cursor = connection.connection.cursor()
    with cursor.copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
    return cursor.rowcount


@contextmanager
def _noted_in_bulk(connection: sa.Connection, dataset: str, *, replace: bool) -> Iterator[None]:
    """SQLite's triggers log each row. Past the size of a delta, one pending note stands in for them all."""
    touched = f"SELECT id {_DIFFERENT}" + (f" UNION ALL SELECT id FROM ({_LACKING})" if replace else "")
    beyond_delta = sa.text(f"SELECT 1 FROM ({touched}) LIMIT 1 OFFSET {MAX_DELTA}")
    bulk = not _is_pg(connection) and connection.scalar(beyond_delta, {"dataset": dataset})
    if bulk:
        connection.execute(tables.pending_changes.insert().values(name=dataset_key(dataset)))
    yield
    if bulk:
        connection.execute(tables.pending_changes.delete())


def _delete_lacking(connection: sa.Connection, dataset: str) -> int:
    delete = sa.text(f"DELETE FROM documents WHERE dataset = :dataset AND id IN ({_LACKING})")
    return connection.execute(delete, {"dataset": dataset}).rowcount


def _merge(connection: sa.Connection, dataset: str) -> int:
    merge = _MERGE.format(document="document::json" if _is_pg(connection) else "document", rows=_DIFFERENT)
    return connection.execute(sa.text(merge), {"dataset": dataset}).rowcount


def _declare(connection: sa.Connection, dataset: str) -> None:
    """Gives a dataset with no documents a revision, which tells it from a misspelt name."""
    connection.execute(tables.pending_changes.insert().values(name=dataset_key(dataset)))
    if not _is_pg(connection):
        connection.execute(tables.pending_changes.delete())
