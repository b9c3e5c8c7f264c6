"""Copies a CMS's content into the database, and keeps the copy current."""
