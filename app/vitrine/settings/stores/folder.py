"""Endpoints as a folder of NAME.yaml files."""

import hashlib
import shutil
from pathlib import Path

from filelock import FileLock

from vitrine.database.database import Revisions
from vitrine.runtime.errors import Conflict, Unavailable
from vitrine.runtime.file_watching import WatchedFile
from vitrine.settings.stores.base import Change, Definition
from vitrine.settings.yaml_files import read_text


def _definition(path: Path) -> Definition:
    text = read_text(path)
    return Definition(text, hashlib.sha256(text.encode()).hexdigest()[:12], str(path))


def _listing(folder: Path) -> dict[str, dict[Path, WatchedFile[Definition]]]:
    files: dict[str, dict[Path, WatchedFile[Definition]]] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith("."):
            files.setdefault(path.stem, {})[path] = WatchedFile(path, _definition)
    return files


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files = WatchedFile(folder, _listing)

    async def names(self) -> list[str]:
        return list(self._files.get())

    async def read(self, name: str, revisions: Revisions) -> Definition | None:
        return self._read(name)

    async def write(self, name: str, text: str | None, *, seen: str | None, author: str) -> None:
        try:
            with FileLock(self._folder / ".lock"):
                present = self._read(name)
                if (present and present.version) != seen:
                    raise Conflict(f"The endpoint {name} has changed since you read it.")
                path = Path(present.origin) if present else self._folder / f"{name}.yaml"
                if text is None:
                    path.unlink()
                else:
                    _replace(path.resolve(), text)
        except OSError as error:
            raise Unavailable(f"{self._folder}: {error.strerror}") from error

    async def history(self, name: str) -> list[Change]:
        return []

    def _read(self, name: str) -> Definition | None:
        files = self._files.get().get(name)
        if files is None:
            return None
        if len(files) > 1:
            raise Unavailable(f"{' and '.join(map(str, files))} define the same endpoint; remove one")
        (file,) = files.values()
        return file.get()


def _replace(path: Path, text: str) -> None:
    """A reader sees the old file or the new one. Half of one could be an endpoint without its filter."""
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(text, encoding="utf-8", newline="")
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path)
