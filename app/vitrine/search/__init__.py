"""Semantic search and knowledge bases."""
