"""Records which version of an endpoint undid a deletion, to tell a restored endpoint from a new one of its name."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("endpoint_versions", sa.Column("restores", sa.Integer))
    # Earlier releases did not record it. An endpoint that came back with the very text that was deleted was restored.
    op.execute("""
        UPDATE endpoint_versions SET restores = version - 2 WHERE EXISTS (
            SELECT 1 FROM endpoint_versions AS deletion JOIN endpoint_versions AS deleted USING (name)
            WHERE name = endpoint_versions.name AND deletion.version = endpoint_versions.version - 1
            AND deletion.text IS NULL
            AND deleted.version = endpoint_versions.version - 2 AND deleted.text = endpoint_versions.text
        )""")
