"""Content files: Sanity exports, NDJSON and JSON."""

from vitrine.sources.files.documents import read_documents, stream_documents

__all__ = ["read_documents", "stream_documents"]
