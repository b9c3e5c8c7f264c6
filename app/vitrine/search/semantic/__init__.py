"""Semantic search: a local model, its stored embeddings, and the background work that makes them."""
