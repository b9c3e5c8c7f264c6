"""Alembic's entry point. `Database.migrate` supplies the connection, inside a transaction that holds the lock."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
