"""What a place that holds endpoints must do. It keeps YAML text, and leaves validation to `Endpoints`."""

from dataclasses import dataclass
from typing import Protocol

from vitrine.database.database import Revisions
from vitrine.settings.history import FIRST_GENERATION, Change, Generation


@dataclass(frozen=True)
class Definition:
    text: str
    version: str
    origin: str  # names it in errors
    generation: Generation = FIRST_GENERATION


class EndpointStore(Protocol):
    async def names(self) -> list[str]: ...

    async def names_ever_deleted(self) -> list[str]:
        """Whether or not an endpoint has the name now."""

    async def read(self, name: str, revisions: Revisions) -> Definition | None:
        """The definition as of this call, or None if there is none. Raises Unavailable if that cannot be known."""

    async def write(
        self, name: str, text: str | None, *, seen: str | None, author: str, restores: str | None = None
    ) -> None:
        """Saves the text, or deletes with None. Raises Conflict unless `seen` is the present version (None: new).

        Where the name is free, `restores` names a version of the deleted endpoint that this one continues.
        """

    async def history(self, name: str) -> list[Change]:
        """Of every endpoint that has had the name, newest first. A folder records only deletions and restorations."""
