"""Brings a stored knowledge base up to date with a folder."""

from pathlib import Path

from vitrine.database.database import Database
from vitrine.runtime.progress import progress
from vitrine.search.knowledge.entries import dataset_name
from vitrine.search.knowledge.folder import FolderScan, read_folder
from vitrine.sources.importing import check_dataset_name, import_documents, refuse_shrink
from vitrine.sources.stored_documents import read_dataset


def index_folder(folder: Path, name: str, database: Database, *, allow_shrink: bool = False) -> FolderScan:
    """All or nothing. Only changed files are converted, and only changed entries are written."""
    dataset = dataset_name(check_dataset_name(name))
    with database.snapshot() as snapshot:
        previous = list(read_dataset(snapshot, dataset)[1])
    scan = read_folder(folder, previous)
    if not allow_shrink:
        # Counted in files, since one edit to a long file's headings replaces many entries.
        refuse_shrink(name, len({entry.get("source") for entry in previous}), len(scan.gone), "files")
    with progress("Writing"):
        import_documents(database, dataset, scan.entries, replace=True, allow_shrink=True)
    return scan
