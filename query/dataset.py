"""A set of documents to query, and the narrower sets that can be derived from it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from datetime import UTC, datetime
from functools import cache
from hashlib import blake2b
from itertools import compress
from math import inf
from typing import Any, Protocol, TypeVar

from query.budget import Budget
from query.compiler.frame import BATCH, Fetch, Frame, Run
from query.layers import Adding, Derive, Layer, Where, Without
from query.planner.explain import explain
from query.planner.indexes import Index, Postings, ValueIndex
from query.planner.keys import names_read
from query.planner.lookups.base import TYPE
from query.program import Program, program_for, within_stack
from query.sorting import paced_sort
from query.storage.cache import Replay, Sized
from query.storage.memo import Memo
from query.storage.revision import Change
from query.storage.table import Table
from query.syntax import Node
from query.text.similarity import Similarity
from query.values import Document, Json, Value


class Summary(Sized, Protocol):
    """Something worked out from all of a dataset's documents. With a `copy` method it also outlives a snapshot."""

    def add(self, document: Document, /) -> None: ...
    def remove(self, document: Document, /) -> None: ...


AnySized = TypeVar("AnySized", bound=Sized)
AnySummary = TypeVar("AnySummary", bound=Summary)
AnyIndex = TypeVar("AnyIndex", bound=Index)
Params = Mapping[str, Json]


class Dataset:
    """A derived dataset answers exactly as `Dataset(list(derived.documents()))` would, but holds no documents itself.

    Every document that a query meets comes through `reader`. Indexes give only ids.
    """

    def __init__(self, documents: Iterable[Document], *, language: str = "english") -> None:
        self.language = language
        self.narrows = False  # Whether it may lack some of the root's documents.
        self.reshapes = False  # Whether its documents may differ from the root's.
        self._table = Table(documents)
        self._derivation: tuple[Dataset, Layer] | None = None
        self._identity = b""
        self._is_local = True

    def query(
        self,
        text: str,
        params: Params | None = None,
        *,
        budget: Budget | None = None,
        now: datetime | None = None,
        similarity: Similarity | None = None,
    ) -> Json:
        """The result as plain JSON, which may share structure with the documents."""
        budget, params = budget or Budget(), params or {}
        with self.reading(), within_stack():
            return program_for(text, params, budget).result(self.run(params, budget, now, similarity))

    def rows(
        self,
        text: str,
        params: Params | None = None,
        *,
        budget: Budget | None = None,
        now: datetime | None = None,
        similarity: Similarity | None = None,
    ) -> Iterator[Json]:
        """The elements of the result, made as they are asked for. A result that is no array is one row."""
        budget, params = budget or Budget(), params or {}
        with self.reading(), within_stack():
            program = program_for(text, params, budget)
            yield from program.rows(self.run(params, budget, now, similarity, remember=False))

    def explain(self, text: str, params: Params | None = None) -> str:
        return explain(program_for(text, params or {}, Budget()).plan)

    def get(self, document_id: str, budget: Budget | None = None) -> Document | None:
        return self.fetch([document_id], budget or Budget())[0]

    def fetch(self, ids: Sequence[str], budget: Budget) -> list[Document | None]:
        with self.reading():
            self._vet(budget)
            read = self.reader(budget)
            return [document for batch in budget.batches(ids, BATCH) for document in read(batch)]

    def documents(self, budget: Budget | None = None) -> Iterator[Document]:
        with self.reading():
            budget = budget or Budget()
            for _, documents in self._batches(self._table.ids, budget):
                yield from documents

    def where(
        self, predicate: str, params: Params | None = None, *, now: datetime | None = None, trusted: bool = False
    ) -> "Dataset":
        """Only the documents for which the predicate is true. Its own `*` and `->` see this dataset.

        Say `trusted` if its author may see the whole root. It is then only ever evaluated where a query needs it.
        """
        derived = self._derive(Where(predicate, params or {}, now, trusted))
        derived.narrows = True
        return derived

    def without(self, fields: Mapping[str, Sequence[str]]) -> "Dataset":
        """Hides dotted paths, listed by type or under "*". A bare name under "*" is hidden at any depth."""
        return self._derive(Without(fields))

    def adding(self, name: str, expression: str, *, now: datetime | None = None) -> "Dataset":
        """Each document gains the field where the expression, which sees this dataset, gives a string."""
        return self._derive(Adding(name, expression, now))

    def summary(self, key: Hashable, create: Callable[[], AnySummary], budget: Budget | None = None) -> AnySummary:
        """Built from the documents once, and then told only of changes."""
        budget = budget or Budget()

        def build() -> AnySummary:
            summary = create()
            for document in self.documents(budget):
                budget.tick()
                summary.add(document)
            return summary

        replay = self._replay(budget, lambda ids, documents: [(document,) for document in documents])
        with self.reading():
            return self._table.summaries.get((self._identity, key), self._table.revision, build, replay)

    def reading(self) -> AbstractContextManager[None]:
        """While this is held, `apply` leaves the dataset as it is."""
        return self._table.revision

    def apply(self, upserts: Iterable[Document], deletes: Iterable[str]) -> "Dataset":
        """The next revision of a root: this very dataset if nobody is reading it, or else a copy."""
        if self._derivation:
            raise TypeError("Only a root dataset takes changes")
        table = self._table.apply(upserts, deletes)
        if table is self._table:
            return self
        successor = copy(self)
        successor._table = table
        return successor

    # What follows is for the engine, which is already reading.

    def run(
        self,
        params: Params,
        budget: Budget,
        now: datetime | None = None,
        similarity: Similarity | None = None,
        *,
        remember: bool = True,
    ) -> Run:
        self._vet(budget)
        return Run(self, self.reader(budget, remember), budget, params, now or datetime.now(UTC), similarity)

    def reader(self, budget: Budget, remember: bool = True) -> Fetch:
        """Gives this dataset's documents by id, a batch at a time."""
        table = self._table
        if self._derivation is None:
            return lambda ids: list(map(table.by_id.get, ids))
        forget: Replay = lambda changes: [((change.id,), None) for change in changes]  # noqa: E731
        memo = table.derived.get(self._identity, table.revision, Memo, forget if self._is_local else None)
        known = memo.documents
        source: Fetch | None = None

        def read(ids: Sequence[Any]) -> list[Document | None]:
            nonlocal source
            try:
                return list(map(known.__getitem__, ids))
            except KeyError:
                missing = [name for name in dict.fromkeys(ids) if name not in known and name in table.by_id]
            if not missing:
                return list(map(known.get, ids))
            source = source or self._source(budget, remember)
            derived = dict(zip(missing, source(missing), strict=True))
            if remember and memo.size < table.derived.capacity:
                memo.learn(derived, table.by_id)
                table.derived.reweigh(self._identity)
            return list(map(derived.get, ids, map(known.get, ids)))

        return read

    @property
    def has_unique_ids(self) -> bool:
        return self._table.regular

    def ids(self, type_name: str | None, budget: Budget) -> Sequence[str]:
        """In order, the ids of all the root's documents, or of those of one type."""
        return self._table.ids if type_name is None else self._root.index(TYPE, None, ValueIndex, budget).get(type_name)

    def ids_among(self, values: list[Value], type_name: str | None, budget: Budget) -> list[str]:
        by_id = self._table.by_id
        ids = {value for value in budget.paced(values) if type(value) is str and value in by_id}
        return paced_sort([name for name in ids if type_name in (None, by_id[name].get("_type"))], budget)

    def index(self, key: Node, type_name: str | None, kind: type[AnyIndex], budget: Budget) -> AnyIndex:
        """The index of a key over the documents of a type, or all. It may hold ids that this dataset lacks.

        It belongs to the nearest dataset whose layer can change the key, and so most often to the root.
        """
        if self._derivation and not _may_change(self._derivation[1], key, kind):
            return self._derivation[0].index(key, type_name, kind, budget)

        def entries(ids: Sequence[str], documents: list[Document]) -> list[tuple[str, Value]]:
            run = Run(self, self.reader(budget), budget.apart(inf), {}, datetime.now(UTC))
            values = program().evaluate(Frame(run, documents))
            return list(zip(ids, values, strict=True))

        def build() -> AnyIndex:
            index = kind()
            for ids, documents in self._batches(self.ids(type_name, budget), budget):
                for batch in budget.batches(entries(ids, documents), 16):
                    for entry in batch:
                        index.add(*entry)
            if isinstance(index, Postings):
                index.settle(budget)
            return index

        program = cache(lambda: Program(key, budget))
        store = self._table.derived if self._derivation else self._table.indexes
        replay = self._replay(budget, entries, type_name)
        return store.get((self._identity, key, type_name, kind), self._table.revision, build, replay)

    def cached(self, key: Hashable, build: Callable[[], AnySized], *, local: bool = False) -> AnySized:
        """Kept until the documents change, or, if `local` says that it does not depend on them, beyond that."""
        replay: Replay | None = (lambda changes: []) if local else None
        return self._table.derived.get((self._identity, key), self._table.revision, build, replay)

    @property
    def _root(self) -> "Dataset":
        return self._derivation[0]._root if self._derivation else self

    def _derive(self, layer: Layer) -> "Dataset":
        derived = copy(self)
        derived._derivation = self, layer
        derived._identity = blake2b(self._identity + layer.identity.encode(errors="surrogatepass")).digest()
        derived._is_local = self._is_local and layer.is_local
        derived.reshapes = self.reshapes or bool(layer.fields)
        return derived

    def _vet(self, budget: Budget) -> None:
        """Brings on now any error that an untrusted filter has in store.

        Later it would come or not with the choice of index, which hidden documents sway.
        """
        if self._derivation:
            parent, layer = self._derivation
            parent._vet(budget)
            if isinstance(layer, Where) and not layer.trusted:
                layer.open(parent, budget)
                if layer.may_fail:
                    self.summary(_Nothing, _Nothing, budget)

    def _source(self, budget: Budget, remember: bool) -> Fetch:
        """Like `reader`, but it derives afresh. Of the layers below, only those that hide fields are worth a memo."""
        if self._derivation is None:
            return self.reader(budget)
        parent, layer = self._derivation
        remembers = parent._derivation is not None and isinstance(parent._derivation[1], Without)
        read = parent.reader(budget, remember) if remembers else parent._source(budget, remember)
        derive = layer.open(parent, budget)
        return lambda ids: _through(derive, read(ids))

    def _batches(self, ids: Sequence[str], budget: Budget) -> Iterator[tuple[list[str], list[Document]]]:
        read = self.reader(budget, remember=False)
        for batch in budget.batches(ids, BATCH):
            yield _present(batch, read(batch))

    def _replay(
        self,
        budget: Budget,
        describe: Callable[[list[str], list[Document]], Sequence[Any]],
        type_name: str | None = None,
    ) -> Replay | None:
        """How a structure follows changes, given the arguments that its `add` and `remove` take for documents."""

        def arguments(ids: list[str], originals: list[Document | None]) -> dict[str, Any]:
            typed = [each if each and type_name in (None, each.get("_type")) else None for each in originals]
            ids, documents = _present(ids, self._shaped(typed, budget))
            return dict(zip(ids, describe(ids, documents), strict=True))

        def replay(changes: list[Change]) -> list[tuple[Any, Any]]:
            ids, olds, news = map(list, zip(*changes, strict=True))
            before, after = arguments(ids, olds), arguments(ids, news)
            pairs = [(before.get(name), after.get(name)) for name in ids]
            return [(old, new) for old, new in pairs if not (old and new and _is_same(old[-1], new[-1]))]

        return replay if self._is_local else None

    def _shaped(self, originals: list[Document | None], budget: Budget) -> list[Document | None]:
        """What this dataset makes of documents of the root's, from any revision. Its layers must be local."""
        if self._derivation is None:
            return originals
        parent, layer = self._derivation
        return _through(layer.open(parent, budget), parent._shaped(originals, budget))


class _Nothing:
    size = 0

    def add(self, document: Document) -> None:
        pass

    remove = add


def _may_change(layer: Layer, key: Node, kind: type[Index]) -> bool:
    if not layer.fields:
        return False
    names = names_read(key) if issubclass(kind, Postings) else None
    return names is None or not layer.fields.isdisjoint(names)


def _through(derive: Derive, documents: list[Document | None]) -> list[Document | None]:
    present = [document for document in documents if document is not None]
    derived = iter(derive(present) if present else ())
    return [None if document is None else next(derived) for document in documents]


def _present(ids: list[str], documents: list[Document | None]) -> tuple[list[str], list[Document]]:
    flags = [document is not None for document in documents]
    return list(compress(ids, flags)), list(compress(documents, flags))  # type: ignore[arg-type]


def _is_same(old: Value, new: Value) -> bool:
    return old is new or (type(old) is str and old == new)
