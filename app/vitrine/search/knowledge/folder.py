"""Reads a folder into entries."""

import hashlib
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from vitrine.runtime.errors import UserError
from vitrine.search.knowledge.converters import CONVERTERS, MAX_FILE_BYTES
from vitrine.search.knowledge.entries import entry_id
from vitrine.search.knowledge.sections import sections
from vitrine_groq import Document

_FORMAT = 2  # raise it when the same file would give other entries


@dataclass
class FolderScan:
    entries: list[Document] = field(default_factory=list)
    converted: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # files of a kind that has no converter


def read_folder(folder: Path, previous: Iterable[Document] = ()) -> FolderScan:
    """Converts the files that differ from the previous entries. Raises a UserError that names every unreadable one."""
    known: defaultdict[str, list[Document]] = defaultdict(list)
    for entry in previous:
        known[entry.get("source", "")].append(entry)
    scan = FolderScan()
    failures: list[str] = []
    sources = _sources(folder, scan.skipped, failures)
    below = _names_below(sources)
    for path, source in sources.items():
        try:
            data = _content(folder, source)
            # A section's name gives way to a file's, so the files below are part of what decides the entries.
            digest = hashlib.sha256(f"{_FORMAT} {sorted(below[path])}".encode() + data).hexdigest()
            entries = known.pop(source, [])
            if entries and all(entry.get("digest") == digest for entry in entries):
                scan.unchanged.append(source)
            else:
                entries = _entries(data, path, source, digest, below[path])
                scan.converted.append(source)
            scan.entries += entries
        except Exception as error:  # converters raise all sorts on a damaged file
            failures.append(f"{folder / source}: {getattr(error, 'strerror', None) or str(error) or repr(error)}")
    if failures:
        raise UserError("\n".join(["Nothing was indexed, because these cannot be read:", *failures]))
    if not sources:
        raise UserError(f"{folder} has no file to index ({', '.join(CONVERTERS)})")
    scan.gone = sorted(known)
    return scan


def _sources(folder: Path, skipped: list[str], failures: list[str]) -> dict[str, str]:
    """Each entry path, and the file that gives it."""
    sources: dict[str, str] = {}
    for file in _files(folder, failures):
        # macOS may store an accent apart from its letter, and an agent writes them as one.
        source, path = file.as_posix(), unicodedata.normalize("NFC", file.with_suffix("").as_posix())
        if file.suffix.lower() not in CONVERTERS:
            skipped.append(source)
        elif any(unicodedata.category(character) in ("Cc", "Cs") for character in source):
            failures.append(f"{str(folder / source)!r}: its name is not printable UTF-8")
        elif sources.setdefault(path, source) != source:
            failures.append(f"{folder / source}: {sources[path]} has the same path, {path}; rename one")
    return sources


def _files(folder: Path, failures: list[str]) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder, onerror=lambda e: failures.append(f"{e.filename}: {e.strerror}")):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        links = [name for name in folders if Path(parent, name).is_symlink()]  # not followed, but reported
        for name in sorted(files) + links:
            if not name.startswith((".", "~$")):  # the second is Word's lock file
                yield Path(parent, name).relative_to(folder)


def _names_below(paths: Iterable[str]) -> defaultdict[str, set[str]]:
    below: defaultdict[str, set[str]] = defaultdict(set)
    for path in paths:
        while path:
            path, _, name = path.rpartition("/")
            below[path].add(name)
    return below


def _content(folder: Path, source: str) -> bytes:
    file = (folder / source).resolve(strict=True)
    if not file.is_relative_to(folder.resolve()):
        raise ValueError("it is a link to a file outside the folder")
    if not file.is_file():
        raise ValueError("it is not a regular file")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES // 2**20} MB")
    return file.read_bytes()


def _entries(data: bytes, path: str, source: str, digest: str, taken: set[str]) -> list[Document]:
    page = CONVERTERS[Path(source).suffix.lower()](data)
    return [
        {
            "_id": entry_id(section.path),
            "_type": "entry",
            "path": section.path,
            "title": section.title,
            "summary": section.summary,
            "source": source,
            "trail": list(section.trail),
            "body": section.body,
            "position": position,
            "digest": digest,
        }
        for position, section in enumerate(sections(page, path, taken))
    ]
