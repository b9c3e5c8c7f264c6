"""Every table. A change here needs a migration in migrations/versions/, and a test compares the two."""

import re
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

metadata = sa.MetaData()

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")  # SQLite numbers only INTEGER keys by itself
Identifier = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")  # ordered by bytes, as in SQLite

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class FreeText(sa.TypeDecorator[str]):
    """Text that anyone may have written. PostgreSQL holds neither NUL nor lone surrogates, so they become U+FFFD."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and _UNSTORABLE.sub("\ufffd", value)


class JsonText(sa.TypeDecorator[Any]):
    """A JSON value kept as its text, which preserves the order of keys and any \\u0000."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else orjson.dumps(value).decode()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else orjson.loads(value)


def insert(connection: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update` on either database."""
    return postgresql.insert(table) if connection.dialect.name == "postgresql" else sqlite.insert(table)


# Content. Outside programs write `documents`; only triggers write the three tables after it.

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("dataset", Identifier, primary_key=True),
    sa.Column("id", Identifier, primary_key=True),
    # Not jsonb, which reorders keys and refuses \u0000.
    sa.Column("document", sa.Text().with_variant(postgresql.JSON(), "postgresql"), nullable=False),
)

revisions = sa.Table(
    "revisions",
    metadata,
    sa.Column("name", Identifier, primary_key=True),  # "endpoints", "tokens" or "dataset:NAME"
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("previous", sa.BigInteger, nullable=False, server_default="0"),
)

changes = sa.Table(
    "changes",
    metadata,
    sa.Column("name", Identifier, primary_key=True),
    sa.Column("revision", sa.BigInteger, primary_key=True),
    sa.Column("previous", sa.BigInteger, nullable=False),
    sa.Column("ids", JsonText),  # null where anything may have changed
)

pending_changes = sa.Table(  # empty outside a transaction
    "pending_changes",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("name", Identifier, nullable=False),
    sa.Column("ids", JsonText),
)

# Endpoints and tokens. Times are seconds since the epoch.

endpoint_versions = sa.Table(
    "endpoint_versions",
    metadata,
    sa.Column("name", Identifier, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("text", sa.Text),  # null where this version deleted the endpoint
    sa.Column("author", FreeText, nullable=False),
    sa.Column("note", FreeText, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("digest", Identifier, primary_key=True),
    sa.Column("name", Identifier, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("endpoints", JsonText, nullable=False),
    sa.Column("claims", JsonText, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("expires_at", sa.Double),
    sa.Column("revoked_at", sa.Double),
    sa.Index(
        "tokens_in_use",
        "name",
        unique=True,
        postgresql_where=sa.text("revoked_at IS NULL"),
        sqlite_where=sa.text("revoked_at IS NULL"),
    ),
)

# Semantic search.

embeddings = sa.Table(
    "embeddings",
    metadata,
    sa.Column("key", sa.String(64), primary_key=True),  # SHA-256 of the model's identity and the text
    sa.Column("vectors", sa.LargeBinary, nullable=False),
)
