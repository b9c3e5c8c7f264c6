"""What a place that holds endpoints must do. It keeps YAML text, and leaves validation to `Endpoints`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from vitrine.database.database import Revisions


@dataclass(frozen=True)
class Definition:
    text: str
    version: str
    origin: str  # names it in errors


@dataclass(frozen=True)
class Change:
    version: str
    author: str
    time: datetime
    text: str | None  # None where the change deleted the endpoint


class EndpointStore(Protocol):
    async def names(self) -> list[str]: ...

    async def read(self, name: str, revisions: Revisions) -> Definition | None:
        """The definition as of this call, or None if there is none. Raises Unavailable if that cannot be known."""

    async def write(self, name: str, text: str | None, *, seen: str | None, author: str) -> None:
        """Saves the text, or deletes with None. Raises Conflict unless `seen` is the present version (None: new)."""

    async def history(self, name: str) -> list[Change]:
        """Newest first. Empty where the store keeps none."""
