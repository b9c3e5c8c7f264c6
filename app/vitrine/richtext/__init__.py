"""Converts rich text to Portable Text. docs/rich-text.md describes the result."""
