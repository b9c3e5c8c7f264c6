"""How indexes, summaries and memos are built from a view's documents, and updated after writes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain
from sys import getsizeof
from typing import Any, Protocol, TypeVar

from vitrine_groq.budget import Budget
from vitrine_groq.executor.batch_memory import MAX_BATCH_BYTES, within_batch_memory
from vitrine_groq.executor.frame import BATCH, Evaluator, Frame
from vitrine_groq.executor.program import Program
from vitrine_groq.indexes.interface import Index, IndexSpec, Steps
from vitrine_groq.planner.keys import field_paths
from vitrine_groq.storage.builds import Builder, Sized
from vitrine_groq.storage.history import Version
from vitrine_groq.storage.sizes import copied_size
from vitrine_groq.values import Document, Value
from vitrine_groq.views.interface import ReadableView


class Summary(Sized, Protocol):
    """Something computed from all of a dataset's documents, such as its schema.

    It may also have:
    - `add_all(documents)`, which takes a batch in place of `add`, and yields after each small part of the work;
    - `copy()`, so that it need not be built again when an earlier revision is still being read;
    - `keeps_documents = False`, so that it is not charged for the copies that hiding a field makes;
    - `workers`, the number of readers that are now computing parts of it.
    """

    def add(self, document: Document, /) -> None: ...
    def remove(self, document: Document, /) -> None: ...


AnySummary = TypeVar("AnySummary", bound=Summary)


class _ViewBuilder(Builder):
    def __init__(self, view: ReadableView, create: Callable[[], Sized]) -> None:
        self.create = create
        self.view = view
        self.follows_writes = view.follows_writes
        self.is_shared = view.is_trusted

    def affected(self, written: dict[str, Any], budget: Budget) -> Sequence[Version] | None:
        return list(written.items()) if _add_dependents(self.view, written, budget) else None


def _add_dependents(view: ReadableView, written: dict[str, Any], budget: Budget) -> bool:
    """Adds the other documents that each layer may now treat differently. False if that could be any."""
    if view.parent is None or view.is_local:
        return True
    if not _add_dependents(view.parent, written, budget):
        return False
    fetch, layer = view.storage.fetch, view.layers[-1]
    for ids in budget.batches(list(written)) if layer.knows_dependents else ():
        versions = [each for each in chain(map(written.get, ids), fetch(ids)) if each is not None]
        if (dependents := layer.dependents(versions, view.parent, budget)) is None:
            return False
        for others in budget.batches(name for name in dependents if name not in written):
            written.update((name, each) for name, each in zip(others, fetch(others), strict=True) if each)
    return True


class LazyBuilder(_ViewBuilder):
    """For a structure that fills itself as it is read, and has a method to `forget` a document that was written."""

    def __init__(self, view: ReadableView, create: Callable[[], Sized]) -> None:
        super().__init__(view, create)
        self.is_shared = False

    def update(self, structure: Any, versions: Sequence[Version], budget: Budget) -> Steps:
        def steps() -> Steps:
            for document_id, _ in versions:
                structure.forget(document_id)
            yield

        return steps()


@dataclass(slots=True)
class CachedSummary:
    summary: Any
    ids: set[str] | None
    """The documents that it has been given, where that cannot be told from the documents alone."""
    copied_bytes: int = 0

    @property
    def size(self) -> int:
        return int(self.summary.size) + getsizeof(self.ids) + self.copied_bytes


class SummaryBuilder(_ViewBuilder):
    needs_filling = True

    def __init__(self, view: ReadableView, create: Callable[[], Summary]) -> None:
        tracks_ids = view.follows_writes and not view.is_local
        super().__init__(view, lambda: CachedSummary(create(), set() if tracks_ids else None))

    def ids(self, budget: Budget) -> Sequence[str]:
        return self.view.candidates(budget)

    def fill(self, structure: CachedSummary, ids: Sequence[str], budget: Budget) -> Steps:
        nothing: list[Document | None] = [None] * len(ids)
        return self._replace(structure, ids, nothing, nothing, budget)

    def update(self, structure: CachedSummary, versions: Sequence[Version], budget: Budget) -> Steps:
        given = structure.ids
        stored = [document if given is None or name in given else None for name, document in versions]
        ids = [name for name, _ in versions]
        return self._replace(structure, ids, self.view.derive_local(stored, budget), stored, budget)

    def copy(self, structure: CachedSummary) -> CachedSummary | None:
        if not hasattr(structure.summary, "copy"):
            return None
        ids = None if structure.ids is None else structure.ids.copy()
        return replace(structure, summary=structure.summary.copy(), ids=ids)

    def is_busy(self, structure: CachedSummary) -> bool:
        return bool(getattr(structure.summary, "workers", 0))

    def _replace(
        self,
        cached: CachedSummary,
        ids: Sequence[str],
        olds: list[Document | None],
        stored_olds: list[Document | None],
        budget: Budget,
    ) -> Steps:
        holds_copies = bool(self.view.changed_fields) and getattr(cached.summary, "keeps_documents", True)
        news = self.view.bulk_reader(budget, share_copies=holds_copies)(ids)
        growth = 0
        if holds_copies:
            growth = _copied(news, self.view.storage.fetch(ids), budget) - _copied(olds, stored_olds, budget)
        return _replace_in_summary(cached, list(zip(ids, olds, news, strict=True)), growth)


def _copied(documents: list[Document | None], originals: list[Document | None], budget: Budget) -> int:
    pairs = [(new, old) for new, old in zip(documents, originals, strict=True) if new is not old and new is not None]
    return sum([copied_size(document, original, budget) for document, original in budget.paced(pairs, 16)])


def _replace_in_summary(cached: CachedSummary, changes: list[tuple[str, Any, Any]], growth: int) -> Steps:
    cached.copied_bytes += growth
    summary, changes = cached.summary, [change for change in changes if change[1] is not change[2]]
    for _, old, _ in changes:
        if old is not None:
            summary.remove(old)
            yield
    news = [new for _, _, new in changes if new is not None]
    yield from summary.add_all(news) if hasattr(summary, "add_all") else map(summary.add, news)
    if cached.ids is not None:
        cached.ids.difference_update([name for name, _, new in changes if new is None])
        cached.ids.update([name for name, _, new in changes if new is not None])


class IndexBuilder(_ViewBuilder):
    needs_filling = True
    batch_size = 64  # It grows while the keys of a batch take little memory, and shrinks when they take too much.

    def __init__(self, view: ReadableView, spec: IndexSpec, max_bytes: float) -> None:
        super().__init__(view, spec.kind)
        self.follows_writes = view.is_local
        self.max_bytes = max_bytes
        self._spec = spec

    def ids(self, budget: Budget) -> Sequence[str]:
        return self.view.indexes(budget).ids(self._spec.type_name)

    def fill(self, structure: Index, ids: Sequence[str], budget: Budget) -> Steps | None:
        documents = self.view.bulk_reader(budget, share_copies=False)(ids)
        if self.view.drops_documents:
            ids = [name for name, document in zip(ids, documents, strict=True) if document is not None]
            documents = [document for document in documents if document is not None]
        analyzed = self._analyze(structure, documents, 1, budget)
        return None if analyzed is None else structure.load(ids, analyzed)

    def finish(self, structure: Index) -> Steps:
        return structure.finish()

    def affected(self, written: dict[str, Any], budget: Budget) -> Sequence[Version]:
        """Most writes leave most keys as they were."""
        paths = field_paths(self._spec.key)
        if self.view.layers or not all(paths):
            return list(written.items())
        names = {"_type", *(path[0] for path in paths)}
        return [
            (document_id, old)
            for ids in budget.batches(written)
            for document_id, old, new in zip(ids, map(written.get, ids), self.view.storage.fetch(ids), strict=True)
            if old is None or new is None or not all(_is_same(old.get(name), new.get(name)) for name in names)
        ]

    def update(self, structure: Index, versions: Sequence[Version], budget: Budget) -> Steps | None:
        ids, type_name = [name for name, _ in versions], self._spec.type_name
        stored = [*(document for _, document in versions), *self.view.storage.fetch(ids)]
        typed = [each if each is not None and type_name in (None, each.get("_type")) else None for each in stored]
        documents = self.view.derive_local(typed, budget)
        analyzed = self._analyze(structure, [each for each in documents if each is not None], 2, budget)
        if analyzed is None:
            return None
        remaining = iter(analyzed)
        forms = [None if document is None else next(remaining) for document in documents]
        return _replace_in_index(structure, ids, forms[: len(ids)], forms[len(ids) :])

    def _analyze(self, index: Index, documents: list[Any], versions_each: int, budget: Budget) -> list[Any] | None:
        def work(meter: Budget) -> list[Any]:
            run = self.view.run({}, budget, datetime.now(UTC)).with_budget(meter)
            analyzed = index.analyze(self._key(Frame(run, documents)), meter)
            if meter.spent < MAX_BATCH_BYTES // 4:
                self.batch_size = min(2 * self.batch_size, BATCH)
            return analyzed

        if not documents:
            return []
        count = len(documents) // versions_each
        analyzed = within_batch_memory(work, count, budget)
        if analyzed is None:
            self.batch_size = count // 2
        return analyzed

    @cached_property
    def _key(self) -> Evaluator:
        return Program(self._spec.key, Budget()).evaluate


def _is_same(old: Value, new: Value) -> bool:
    return old is new or (type(old) is type(new) and type(old) in (str, int, float) and old == new)


def _replace_in_index(index: Index, ids: list[str], olds: list[Any], news: list[Any]) -> Steps:
    for document_id, old, new in zip(ids, olds, news, strict=True):
        if old != new:
            if old is not None:
                yield from index.remove(document_id, old)
            if new is not None:
                yield from index.add(document_id, new)
