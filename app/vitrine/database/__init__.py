"""The one database that replicas share: SQLite or PostgreSQL, through one code path."""
