"""What a layer is, and what a layer or an index may ask of the view that it reads."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal, Protocol, Self, TypeVar

from vitrine_groq.budget import Budget
from vitrine_groq.executor.frame import Fetch, Run
from vitrine_groq.indexes.interface import IndexSpec
from vitrine_groq.planner.lookups.base import Indexes
from vitrine_groq.storage.builds import Sized
from vitrine_groq.storage.interface import Storage
from vitrine_groq.syntax import Node
from vitrine_groq.values import Document, Json

AnySized = TypeVar("AnySized", bound=Sized)

Derive = Callable[[list[Document]], Sequence[Document | None]]
"""Gives what a layer makes of each document of a batch, or None for one that it drops."""


Effect = Literal["kept", "removed", "changed"]


class AnyField:
    """Stands for the set of all names, for a layer that removes whatever it does not list."""

    def isdisjoint(self, names: Iterable[str]) -> bool:
        return False

    def __or__(self, other: "FieldNames") -> Self:
        return self

    def __ror__(self, other: "FieldNames") -> Self:
        return self


FieldNames = frozenset[str] | AnyField


class Layer:
    """One step from a view to the next. It drops documents or changes their fields, but not both.

    Views share indexes and caches on the strength of these attributes, so a wrong one is a leak.
    """

    drops_documents = False
    dropped_types: Collection[str] | None = None
    """The only types whose documents it may drop, or None for any."""
    fields: FieldNames = frozenset()
    """The names of the fields that it may remove or set, at any depth."""
    adds_fields = False
    is_local = True
    """Whether what becomes of a document depends on that document alone."""
    knows_dependents = False
    """For a layer that drops documents and is not local: whether it implements `dependents`."""
    may_fail = False
    """Whether it might raise, by running out of memory for example, on one document and not on another."""
    is_trusted = True
    """Whether its author may see every stored document."""

    @property
    def identity(self) -> str:
        """The same only for layers that do the same."""
        raise NotImplementedError

    def open(self, parent: "ReadableView", budget: Budget) -> Derive:
        raise NotImplementedError

    def leaves_unchanged(self, spec: IndexSpec) -> bool:
        """Whether it is sure to change nothing that an index reads, whatever its `fields` are."""
        return not self.fields

    def effect_on(self, type_name: str | None, path: Sequence[str]) -> Effect:
        """What becomes of the strings, numbers and booleans at a path, which passes through arrays."""
        return "kept" if self.fields.isdisjoint(path) else "changed"

    def condition(self, parent: "ReadableView", budget: Budget) -> Node | None:
        """For a layer that drops documents: what is true of exactly those that it keeps, if GROQ can say."""
        return None

    def with_reusable_instant(self, parent: "ReadableView", budget: Budget) -> Self:
        """This layer with an earlier now() at which it does the same, so that what was cached then still serves."""
        return self

    def kept_ids(self, parent: "ReadableView", budget: Budget) -> list[str] | None:
        """In order, the ids of the documents that it keeps. None where finding them would mean testing every one."""
        return None

    def dependents(self, documents: list[Document], parent: "ReadableView", budget: Budget) -> Iterable[str] | None:
        """The ids of all other documents that it may start or stop dropping when these are written. Extras are fine.

        It is given both the old and the new versions, as they are stored. `parent` is of the new revision. None means
        that it could be any document.
        """
        raise NotImplementedError


class ReadableView(Protocol):
    """`view.View`, as the modules that it imports see it. The methods are described there."""

    storage: Storage
    language: str
    layers: tuple[Layer, ...]
    identity: bytes
    is_local: bool
    follows_writes: bool
    is_trusted: bool
    drops_documents: bool
    changed_fields: FieldNames

    @property
    def parent(self) -> Self | None: ...
    def root(self) -> Self: ...
    def unfiltered(self) -> Self: ...
    def reader(self, budget: Budget, remember: bool = True) -> Fetch: ...
    def bulk_reader(self, budget: Budget, share_copies: bool) -> Fetch: ...
    def indexes(self, budget: Budget) -> Indexes: ...
    def run(self, params: Mapping[str, Json], budget: Budget, now: datetime, *, remember: bool = True) -> Run: ...
    def candidates(self, budget: Budget) -> Sequence[str]: ...
    def derive_local(self, stored: list[Document | None], budget: Budget) -> list[Document | None]: ...
    def cached(
        self, key: Hashable, create: Callable[[], AnySized], budget: Budget, *, ignores_writes: bool
    ) -> AnySized: ...
