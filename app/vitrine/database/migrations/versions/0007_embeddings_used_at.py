"""Records when each embedding was last in use, so that unused ones can be deleted."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    # The rows that are there count as used now. A constant default gives them that without rewriting the table.
    now = sa.text(str(int(time.time())))
    op.add_column("embeddings", sa.Column("used_at", sa.Double, nullable=False, server_default=now))
