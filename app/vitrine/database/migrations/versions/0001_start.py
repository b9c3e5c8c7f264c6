"""The first tables, and the triggers that record changes to them."""

from pathlib import Path

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create_tables()
    if op.get_bind().dialect.name == "postgresql":
        _create_postgresql_triggers()
    else:
        _create_sqlite_triggers()


def _create_postgresql_triggers() -> None:
    # The functions keep this path. With pg_temp last, a writer's temporary table cannot stand in for one of ours.
    op.execute("SELECT set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true)")
    op.get_bind().exec_driver_sql(Path(__file__).with_name("0001_postgresql.sql").read_text())


def _create_sqlite_triggers() -> None:
    """As in 0001_postgresql.sql, but SQLite has one writer at a time, and neither statement nor commit triggers.

    So a note is published when it is deleted, which each row's trigger does at once. A bulk writer that leaves a note
    pending while it works silences the triggers on `documents`.
    """
    op.execute("""
        CREATE TRIGGER publish AFTER DELETE ON pending_changes BEGIN
            INSERT INTO revisions VALUES (OLD.name, 1000000 + abs(random() % 1000000), 0)
            ON CONFLICT (name) DO UPDATE SET
                previous = revision, revision = revision / 1000000 * 1000000 + excluded.revision;
            INSERT INTO changes (name, revision, previous, ids)
            SELECT name, revision, previous, OLD.ids FROM revisions WHERE name = OLD.name;
            DELETE FROM changes WHERE name = OLD.name
            AND revision < (SELECT revision FROM revisions WHERE name = OLD.name) - 10000 * 1000000;
        END""")
    for event, rows in {"insert": ["NEW"], "update": ["OLD", "NEW"], "delete": ["OLD"]}.items():
        notes = {
            "documents": " UNION ".join(f"SELECT 'dataset:' || {row}.dataset, json_array({row}.id)" for row in rows),
            "endpoint_versions": "SELECT 'endpoints', NULL",
            "tokens": "SELECT 'tokens', NULL",
        }
        for table, note in notes.items():
            condition = "WHEN NOT EXISTS (SELECT 1 FROM pending_changes)" if table == "documents" else ""
            op.execute(f"""
                CREATE TRIGGER {table}_{event} AFTER {event} ON {table} {condition} BEGIN
                    INSERT INTO pending_changes (name, ids) {note};
                    DELETE FROM pending_changes;
                END""")


def _create_tables() -> None:
    """Spelt out, since a migration must not change when tables.py does."""
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    identifier = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "documents",
        sa.Column("dataset", identifier, primary_key=True),
        sa.Column("id", identifier, primary_key=True),
        sa.Column("document", sa.Text().with_variant(sa.JSON(), "postgresql"), nullable=False),
    )
    op.create_table(
        "revisions",
        sa.Column("name", identifier, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("previous", sa.BigInteger, nullable=False, server_default="0"),
    )
    op.create_table(
        "changes",
        sa.Column("name", identifier, primary_key=True),
        sa.Column("revision", sa.BigInteger, primary_key=True),
        sa.Column("previous", sa.BigInteger, nullable=False),
        sa.Column("ids", sa.Text),
    )
    op.create_table(
        "pending_changes",
        sa.Column("id", serial, primary_key=True),
        sa.Column("name", identifier, nullable=False),
        sa.Column("ids", sa.Text),
    )
    op.create_table(
        "endpoint_versions",
        sa.Column("name", identifier, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("text", sa.Text),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "tokens",
        sa.Column("digest", identifier, primary_key=True),
        sa.Column("name", identifier, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("endpoints", sa.Text, nullable=False),
        sa.Column("claims", sa.Text, nullable=False),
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
    op.create_table(
        "embeddings",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("vectors", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "signing_keys",
        sa.Column("purpose", sa.String(64), primary_key=True),
        sa.Column("secret", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "audit_records",
        sa.Column("id", serial, primary_key=True),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("caller", sa.Text, nullable=False),
        sa.Column("endpoint", sa.Text, nullable=False),
        sa.Column("endpoint_version", sa.Text, nullable=False),
        sa.Column("tool", sa.Text, nullable=False),
        sa.Column("query", sa.Text),
        sa.Column("rows", sa.BigInteger),
        sa.Column("microseconds", sa.BigInteger, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Index("audit_records_by_endpoint", "endpoint", "at"),
        sa.Index("audit_records_by_time", "at"),
    )
    op.create_table(
        "sign_ins",
        sa.Column("digest", identifier, primary_key=True),
        sa.Column("token_digest", identifier, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", identifier, primary_key=True),
        sa.Column("owner", identifier, nullable=False),
        sa.Column("key", identifier, nullable=False),
        sa.Column("arguments_digest", sa.Text, nullable=False),
        sa.Column("format", sa.Text, nullable=False),
        sa.Column("warrant", sa.Text, nullable=False),
        sa.Column("query", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("lease", sa.Text),
        sa.Column("due_at", sa.Double),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Index("jobs_by_due_time", "due_at"),
        sa.Index("jobs_by_expiry", "expires_at"),
        sa.Index("jobs_by_key", "owner", "key", unique=True),
    )
    op.create_table(
        "job_events",
        sa.Column("id", serial, primary_key=True),
        sa.Column("job_id", identifier, sa.ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.Index("job_events_by_job", "job_id"),
    )
    op.create_table(
        "job_chunks",
        sa.Column("job_id", identifier, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("start", sa.BigInteger, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
