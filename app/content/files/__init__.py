"""Content files: Sanity exports, NDJSON and JSON."""

from app.content.files.documents import read_documents, stream_documents

__all__ = ["read_documents", "stream_documents"]
