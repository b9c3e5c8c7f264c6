"""Content files: exports, NDJSON, JSON, and folders of Markdown."""

from vitrine.sources.files.documents import read_documents, stream_documents

__all__ = ["read_documents", "stream_documents"]
