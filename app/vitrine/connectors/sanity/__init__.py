"""Mirrors a Sanity dataset."""
