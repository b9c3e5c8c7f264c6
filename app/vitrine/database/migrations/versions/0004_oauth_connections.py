"""The built-in OAuth server's connections, with a revision that changes whenever one does."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    identifier = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "oauth_connections",
        sa.Column("id", identifier, primary_key=True),
        sa.Column("token_id", identifier, nullable=False),
        sa.Column("endpoint", identifier, nullable=False),
        sa.Column("client_id_digest", sa.Text, nullable=False),
        sa.Column("client_name", sa.Text, nullable=False),
        sa.Column("redirect_uri", sa.Text, nullable=False),
        sa.Column("code_challenge", sa.Text),
        sa.Column("secret_digest", sa.Text, nullable=False),
        sa.Column("access_digest", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("renewed_at", sa.Double, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("""
            CREATE TRIGGER written AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON oauth_connections
            FOR EACH STATEMENT EXECUTE FUNCTION vitrine_note_all('oauth_connections')""")
        return
    for event in ("insert", "update", "delete"):
        op.execute(f"""
            CREATE TRIGGER oauth_connections_{event} AFTER {event} ON oauth_connections BEGIN
                INSERT INTO pending_changes (name) VALUES ('oauth_connections');
                DELETE FROM pending_changes;
            END""")
