"""Embeddings in the database, under the hash of their text, so that restarts and replicas reuse them."""

import hashlib
from collections.abc import Collection, Mapping

import numpy as np
import sqlalchemy as sa

from vitrine.database import tables
from vitrine.database.clock import database_time
from vitrine.database.database import Database
from vitrine.search.semantic.vectors import STORED, Vectors

_columns = tables.embeddings.c


def key_of(model_identity: str, text: str) -> str:
    return hashlib.sha256(f"{model_identity}\n{text}".encode(errors="replace")).hexdigest()


def load(database: Database, keys: Collection[str]) -> dict[str, Vectors]:
    with database.snapshot() as connection:
        rows = connection.execute(sa.select(_columns.key, _columns.vectors).where(_columns.key.in_(keys)))
        return {key: np.frombuffer(vectors, STORED) for key, vectors in rows}


def save(database: Database, made: Mapping[str, Vectors]) -> None:
    # In one order, so that two replicas that save the same texts cannot deadlock.
    rows = [{"key": key, "vectors": made[key].tobytes()} for key in sorted(made)]
    with database.transaction() as connection:
        insert = tables.insert(connection, tables.embeddings).values(used_at=database_time(connection))
        connection.execute(insert.on_conflict_do_nothing(), rows)
