"""The tables that keep mirrors of CMSs in sync."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    identifier = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "mirrors",
        sa.Column("dataset", identifier, primary_key=True),
        sa.Column("holder", sa.Text),
        sa.Column("held_until", sa.Double, nullable=False),
        sa.Column("state", sa.Text),
        sa.Column("declared_schema", sa.Text),
        sa.Column("progress", sa.Text),
        sa.Column("error", sa.Text),
    )
    op.create_table(
        "mirror_entries",
        sa.Column("dataset", identifier, primary_key=True),
        sa.Column("collection", identifier, primary_key=True),
        sa.Column("key", identifier, primary_key=True),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("document_ids", sa.Text, nullable=False),
    )
    op.create_table(
        "sync_requests",
        sa.Column("dataset", identifier, primary_key=True),
        sa.Column("total", sa.BigInteger, nullable=False),
    )
