"""How an index is named, built and kept up to date."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self, TypeVar

from vitrine_groq.budget import Budget
from vitrine_groq.syntax import Node
from vitrine_groq.values import Value

Steps = Iterator[None]
"""A change to a structure, as a generator that yields after each small part so that its caller can pause."""


class Index(Protocol):
    """An index in memory. It is given the value of its key for each document, and never the document."""

    @property
    def size(self) -> int:
        """How many bytes of memory it holds."""

    def analyze(self, values: list[Value], budget: Budget, /) -> list[Any]:
        """Each value in the form that the methods below take. Two forms are equal if they index alike."""

    def load(self, ids: Sequence[str], analyzed: list[Any], /) -> Steps:
        """Fills a new index. The ids ascend, from one call to the next too."""

    def finish(self) -> Steps:
        """Runs after the last `load`."""

    def add(self, document_id: str, analyzed: Any, /) -> Steps: ...
    def remove(self, document_id: str, analyzed: Any, /) -> Steps: ...
    def copy(self) -> Self: ...


AnyIndex = TypeVar("AnyIndex", bound=Index)


class IndexSpec(NamedTuple):
    key: Node
    """The expression that is indexed, such as `slug.current` or `lower(title)`."""
    type_name: str | None
    """The type of the documents that it covers, or None for all."""
    kind: type[Index]
