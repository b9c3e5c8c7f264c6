"""The folder for what must not be committed: the default database, and the lock of a folder of endpoints."""

from contextlib import suppress
from pathlib import Path

STATE_FOLDER = ".vitrine"


def keep_out_of_git(folder: Path) -> None:
    """The database holds signing keys and drafts. A `.gitignore` that is there already is left as it is."""
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError), (folder / ".gitignore").open("x") as file:
        file.write("*\n")
