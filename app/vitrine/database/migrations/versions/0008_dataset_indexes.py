"""The indexes and stored schemas of datasets that stay in PostgreSQL. On SQLite, these tables stay empty."""

from pathlib import Path

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    identifier = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "dataset_indexes",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("dataset", identifier, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("state", sa.BigInteger, nullable=False),
        sa.Column("pass_revision", sa.BigInteger),
        sa.Column("pass_after", identifier),
        sa.Column("catalog", sa.Text, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
    )
    op.create_index("dataset_indexes_by_name", "dataset_indexes", ["dataset", "version"], unique=True)
    op.create_table(
        "index_documents",
        sa.Column("index_id", sa.Integer, primary_key=True),
        sa.Column("id", identifier, primary_key=True),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("group_number", sa.Integer, nullable=False),
        sa.Column("digest", sa.LargeBinary, nullable=False),
    )
    op.create_index(
        "index_documents_by_number", "index_documents", ["index_id", "number", "group_number", "id"], unique=True
    )
    op.create_index(
        "index_documents_by_group", "index_documents", ["index_id", "group_number", "id", "number"], unique=True
    )
    op.create_table(
        "index_values",
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
    )
    op.create_index("index_values_by_number", "index_values", ["number", "key"])
    op.create_table(
        "index_postings",
        sa.Column("index_id", sa.Integer, primary_key=True),
        sa.Column("word", sa.BigInteger, primary_key=True),
        sa.Column("field", sa.Integer, primary_key=True),
        sa.Column("block", sa.Integer, primary_key=True),
        sa.Column("postings", sa.LargeBinary, nullable=False),
    )
    op.create_index("index_postings_by_block", "index_postings", ["index_id", "block"])
    op.create_table(
        "index_words",
        sa.Column("index_id", sa.Integer, primary_key=True),
        sa.Column("start", identifier, primary_key=True),
        sa.Column("word", sa.BigInteger, primary_key=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("number", sa.BigInteger),
    )
    op.create_index("index_words_by_number", "index_words", ["index_id", "number"])
    op.create_table(
        "replaced_documents",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("dataset", identifier, nullable=False),
        sa.Column("revision", sa.BigInteger),
        sa.Column("id", identifier, nullable=False),
        sa.Column("document", sa.Text),
    )
    op.create_index("replaced_documents_by_revision", "replaced_documents", ["dataset", "revision", "number"])
    op.create_table(
        "view_schemas",
        sa.Column("dataset", identifier, primary_key=True),
        sa.Column("scope_digest", identifier, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("instant", sa.Text, nullable=False),
        sa.Column("counts", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("SELECT set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true)")  # as in 0001
        op.get_bind().exec_driver_sql(Path(__file__).with_name("0008_postgresql.sql").read_text())
