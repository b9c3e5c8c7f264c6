"""Datasets that stay in PostgreSQL. docs/large-datasets.md says how the parts fit."""
