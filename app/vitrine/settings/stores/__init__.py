"""Where endpoints are kept: a folder, or the database."""
