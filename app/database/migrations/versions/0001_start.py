"""The first tables, and the triggers that record changes to them."""

from pathlib import Path

from alembic import op

from app.database.tables import metadata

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
    metadata.create_all(op.get_bind())
