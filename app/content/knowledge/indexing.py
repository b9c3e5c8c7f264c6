"""Brings a stored knowledge base up to date with a folder."""

from pathlib import Path

from app.content.importing import check_dataset_name, import_documents
from app.content.knowledge.entries import dataset_name
from app.content.knowledge.folder import Reading, read_folder
from app.content.stored_documents import read_dataset
from app.database.database import Database


def index_folder(folder: Path, name: str, database: Database) -> Reading:
    """All or nothing. Only changed files are converted, and only changed entries are written."""
    dataset = dataset_name(check_dataset_name(name))
    with database.snapshot() as snapshot:
        previous = list(read_dataset(snapshot, dataset)[1])
    reading = read_folder(folder, previous)
    import_documents(database, dataset, reading.entries, replace=True)
    return reading
