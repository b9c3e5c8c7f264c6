"""Adds a call's arguments to the audit log, and a table that lets a console form take effect only once."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for name in ("arguments", "scope", "refusal"):
        op.add_column("audit_records", sa.Column(name, sa.Text))
    op.add_column("audit_records", sa.Column("in_console", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "form_submissions",
        sa.Column("digest", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
        sa.Column("response", sa.LargeBinary),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
