"""What a tool may know of content: a View, which is what one caller may see of one source."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from vitrine_groq import Json

if TYPE_CHECKING:
    from vitrine.content.schema import Schema

Params = Mapping[str, Json]

BATCH_ROWS = 200  # in each batch of `View.rows`


@dataclass(frozen=True)
class Scope:
    """Everything that decides what a View shows."""

    perspective: str = "published"
    groq_filter: str | None = None
    claims: Mapping[str, Json] = field(default_factory=dict)  # only those that the filter reads
    hidden_fields: Mapping[str, Sequence[str]] = field(default_factory=dict)
    link_resolver: str | None = None
    narrowing: str | None = None  # the caller's own ?groqFilter=
    semantic_search: bool = False


class View(Protocol):
    @property
    def perspective(self) -> str: ...

    @property
    def is_remote(self) -> bool:
        """Whether each query, and the schema, cost a request upstream. The schema is then from a sample."""

    @property
    def semantic_search(self) -> bool:
        """Whether queries may use `text::semanticSimilarity()`."""

    async def query(self, text: str, params: Params | None = None) -> Json:
        """The result, which the caller must not change. Raises QueryError or Unavailable."""

    def rows(self, text: str, params: Params | None, seconds: float) -> AsyncGenerator[list[Json], None]:
        """The result in batches of rows, under a time limit of its own."""

    async def schema(self) -> "Schema": ...
