"""Builds a dataset's indexes and summaries, and tells them of changes."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cached_property
from itertools import compress
from math import inf
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from vitrine_groq.budget import Budget
from vitrine_groq.executor.frame import BATCH, Frame, Run
from vitrine_groq.executor.program import Program
from vitrine_groq.indexes.postings import Index, Postings
from vitrine_groq.storage.cache import Progress, Sized
from vitrine_groq.storage.revision import Change
from vitrine_groq.syntax import Node
from vitrine_groq.values import Document, Value

if TYPE_CHECKING:
    from vitrine_groq.dataset import Dataset


class Summary(Sized, Protocol):
    """Something worked out from all of a dataset's documents. With a `copy` method it also outlives a snapshot."""

    def add(self, document: Document, /) -> None: ...
    def remove(self, document: Document, /) -> None: ...


AnySummary = TypeVar("AnySummary", bound=Summary)
AnyIndex = TypeVar("AnyIndex", bound=Index)
Arguments = tuple[Any, ...]

_LOADED_A_TICK = 64


class Upkeep:
    """Of a summary."""

    def __init__(self, dataset: "Dataset", type_name: str | None, budget: Budget) -> None:
        self.dataset, self.type_name, self.budget = dataset, type_name, budget

    def ids(self) -> Sequence[str]:
        return self.dataset.candidates(self.budget)

    def arguments(self, ids: list[str], documents: list[Document]) -> Sequence[Arguments]:
        """What the structure's `add` and `remove` take for each document."""
        return list(zip(documents))

    def fill(self, structure: Any, progress: Progress) -> None:
        """At any tick, another query may take the same work further, or this one may be stopped."""
        if progress.ids is None:
            progress.ids = self.ids()
        ids, read = progress.ids, self.dataset.reader(self.budget, remember=False)
        while progress.pending or progress.position < len(ids):
            if progress.pending:
                self._add_some(structure, progress.pending)
            else:
                start = progress.position
                batch = list(ids[start : start + BATCH])
                arguments = self.arguments(*present(batch, read(batch)))
                if progress.position == start:
                    progress.position += len(batch)
                    progress.pending += arguments
            self.budget.tick()
        if isinstance(structure, Postings):
            structure.settle(self.budget)

    def replay(self, changes: list[Change]) -> list[tuple[Arguments | None, Arguments | None]]:
        ids, olds, news = map(list, zip(*changes, strict=True))
        before, after = self._arguments_by_id(ids, olds), self._arguments_by_id(ids, news)
        pairs = [(before.get(name), after.get(name)) for name in ids]
        return [(old, new) for old, new in pairs if not (old and new and _is_same(old[-1], new[-1]))]

    def _add_some(self, structure: Any, pending: list[Arguments]) -> None:
        if isinstance(structure, Postings):
            structure.load(pending[:_LOADED_A_TICK])
            del pending[:_LOADED_A_TICK]
            return
        while pending:
            structure.add(*pending[0])
            del pending[0]
            self.budget.tick()

    def _arguments_by_id(self, ids: list[str], originals: list[Document | None]) -> dict[str, Arguments]:
        typed = [each if each and self.type_name in (None, each.get("_type")) else None for each in originals]
        ids, documents = present(ids, self.dataset.shaped(typed, self.budget))
        return dict(zip(ids, self.arguments(ids, documents), strict=True))


class IndexUpkeep(Upkeep):
    def __init__(self, dataset: "Dataset", key: Node, type_name: str | None, budget: Budget) -> None:
        super().__init__(dataset, type_name, budget)
        self._key = key

    def ids(self) -> Sequence[str]:
        return self.dataset.ids(self.type_name, self.budget)

    def arguments(self, ids: list[str], documents: list[Document]) -> Sequence[Arguments]:
        return list(zip(ids, self._evaluate(documents), strict=True)) if ids else []

    @cached_property
    def _evaluate(self) -> Callable[[list[Document]], list[Value]]:
        evaluate = Program(self._key, self.budget).evaluate
        run = Run(self.dataset, self.dataset.reader(self.budget), self.budget.apart(inf), {}, datetime.now(UTC))
        return lambda documents: evaluate(Frame(run, documents))


def present(ids: list[str], documents: list[Any]) -> tuple[list[str], list[Document]]:
    """The ids and documents, less those where the document is None."""
    flags = [document is not None for document in documents]
    return list(compress(ids, flags)), list(compress(documents, flags))


def _is_same(old: Value, new: Value) -> bool:
    return old is new or (type(old) is str and old == new)
