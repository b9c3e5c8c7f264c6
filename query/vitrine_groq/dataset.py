"""A set of documents to query, and the narrower sets that can be derived from it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any, TypeVar

from vitrine_groq.budget import Budget
from vitrine_groq.executor.frame import BATCH, Fetch, Run
from vitrine_groq.executor.program import program_for, within_stack
from vitrine_groq.indexes.postings import ValueIndex
from vitrine_groq.indexes.words import WordIndex
from vitrine_groq.planner.explain import explain
from vitrine_groq.planner.keys import names_read
from vitrine_groq.planner.lookups.base import TYPE
from vitrine_groq.sorting import paced_sort
from vitrine_groq.storage.cache import Cache, Replay, Sized
from vitrine_groq.storage.table import Table
from vitrine_groq.syntax import Node
from vitrine_groq.text.similarity import Similarity
from vitrine_groq.values import Document, Json, Value
from vitrine_groq.views.layers import Adding, Layer, Where, Without, through
from vitrine_groq.views.maintenance import AnyIndex, AnySummary, IndexUpkeep, Upkeep, present
from vitrine_groq.views.memo import Memo

AnySized = TypeVar("AnySized", bound=Sized)
Params = Mapping[str, Json]


class Dataset:
    """A derived dataset answers exactly as `Dataset(list(derived.documents()))` would, but holds no documents itself.

    Every document that a query meets comes through `reader`. Indexes give only ids.
    """

    def __init__(self, documents: Iterable[Document], *, language: str = "english") -> None:
        self.language = language
        self.narrows = False  # Whether it may lack some of the root's documents.
        self.altered_fields: frozenset[str] = frozenset()  # The names of those that may differ from the root's.
        self._table = Table(documents)
        self._derivation: tuple[Dataset, Layer] | None = None
        self._identity = b""
        self._is_local = True  # If a layer reads other documents, a change to one may affect any.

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
            read = self._prepared(budget).reader(budget)
            return [document for batch in budget.batches(ids, BATCH) for document in read(batch)]

    def documents(self, budget: Budget | None = None) -> Iterator[Document]:
        with self.reading():
            budget = budget or Budget()
            read = self._prepared(budget).reader(budget, remember=False)
            for ids in budget.batches(self._table.ids, BATCH):
                yield from present(ids, read(ids))[1]

    def where(
        self, predicate: str, params: Params | None = None, *, now: datetime | None = None, trusted: bool = False
    ) -> "Dataset":
        """Only the documents for which the predicate is true. Its own `*` and `->` see this dataset.

        Say `trusted` if its author may see the whole root. It is then only ever evaluated where a query needs it.
        """
        return self._derive(Where(predicate, params or {}, now, trusted))

    def without(self, fields: Mapping[str, Sequence[str]]) -> "Dataset":
        """Hides dotted paths, listed by type or under "*". A bare name under "*" is hidden at any depth."""
        return self._derive(Without(fields))

    def adding(self, name: str, expression: str, *, now: datetime | None = None) -> "Dataset":
        """Each document gains the field where the expression, which sees this dataset, gives a string."""
        return self._derive(Adding(name, expression, now))

    def summary(self, key: Hashable, create: Callable[[], AnySummary], budget: Budget | None = None) -> AnySummary:
        """Built from the documents once, and then told only of changes."""
        budget = budget or Budget()
        with self.reading():
            return self._prepared(budget)._summary(key, create, budget)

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
        dataset = self._prepared(budget)
        return Run(dataset, dataset.reader(budget, remember), budget, params, now or datetime.now(UTC), similarity)

    def reader(self, budget: Budget, remember: bool = True) -> Fetch:
        """Gives this dataset's documents by id, a batch at a time."""
        table = self._table
        if self._derivation is None:
            return lambda ids: list(map(table.by_id.get, ids))
        memo = table.derived.get((self._identity, Memo), table.revision, Memo, Memo.replay if self._is_local else None)
        room = table.derived.capacity if remember else 0
        source: Fetch | None = None

        def derive(ids: list[str]) -> list[Document | None]:
            nonlocal source
            source = source or self._source(budget, remember)
            return source(ids)

        def read(ids: Sequence[Any]) -> list[Document | None]:
            size = memo.size
            documents = memo.read(ids, table.by_id, derive, room)
            if memo.size > size:
                table.derived.reweigh((self._identity, Memo))
            return documents

        return read

    def shaped(self, originals: list[Document | None], budget: Budget) -> list[Document | None]:
        """What this dataset makes of documents of the root's, from any revision. Its layers must be local."""
        if self._derivation is None:
            return originals
        parent, layer = self._derivation
        return through(layer.open(parent, budget), parent.shaped(originals, budget))

    @property
    def has_unique_ids(self) -> bool:
        return self._table.regular

    def ids(self, type_name: str | None, budget: Budget) -> Sequence[str]:
        """In order, the ids of all the root's documents, or of those of one type."""
        if self._derivation:
            return self._derivation[0].ids(type_name, budget)
        return self._table.ids if type_name is None else self.index(TYPE, None, ValueIndex, budget).get(type_name)

    def candidates(self, budget: Budget) -> Sequence[str]:
        """In order, ids among which are all of this dataset's. Far fewer than `ids` if an index answers a filter."""
        if self._derivation is None:
            return self._table.ids
        parent, layer = self._derivation
        kept = layer.kept_ids(parent, budget) if isinstance(layer, Where) and self.has_unique_ids else None
        return parent.candidates(budget) if kept is None else kept

    def ids_among(self, values: list[Value], type_name: str | None, budget: Budget) -> list[str]:
        """In order, those of the values that `ids` would give."""
        by_id = self._table.by_id
        ids = {value for value in budget.paced(values) if type(value) is str and value in by_id}
        typed = [name for name in budget.paced(ids) if type_name in (None, by_id[name].get("_type"))]
        return paced_sort(typed, budget)

    def index(self, key: Node, type_name: str | None, kind: type[AnyIndex], budget: Budget) -> AnyIndex:
        """The index of a key over the documents of a type, or of any. It may hold ids that this dataset lacks.

        It belongs to the nearest dataset whose layer can change the key, and so most often to the root.
        """
        if self._derivation:
            parent, layer = self._derivation
            if not layer.fields or layer.fields.isdisjoint(names_read(key)):
                index = parent.index(key, type_name, kind, budget)
                # An index of the text inside objects may have read the layer's fields there.
                added = isinstance(layer, Adding)
                if not (layer.fields and isinstance(index, WordIndex) and index.depends_on(layer.fields, added=added)):
                    return index
        cache = self._table.derived if self._derivation else self._table.indexes
        return self._kept(cache, (key, type_name, kind), kind, IndexUpkeep(self, key, type_name, budget))

    def cached(self, key: Hashable, build: Callable[[], AnySized], *, local: bool = False) -> AnySized:
        """Kept until the documents change, or, if `local` says that it does not depend on them, beyond that."""
        replay: Replay | None = (lambda changes: []) if local else None
        return self._table.derived.get((self._identity, key), self._table.revision, build, replay)

    def _kept(self, cache: Cache, key: Hashable, create: Callable[[], AnySized], upkeep: Upkeep) -> AnySized:
        replay = upkeep.replay if self._is_local else None
        kept: AnySized = cache.get(
            (self._identity, key), self._table.revision, create, replay, upkeep.fill, upkeep.budget.give_way
        )
        return kept

    def _summary(self, key: Hashable, create: Callable[[], AnySummary], budget: Budget) -> AnySummary:
        return self._kept(self._table.summaries, key, create, Upkeep(self, None, budget))

    def _derive(self, layer: Layer) -> "Dataset":
        derived = copy(self)
        derived._derivation = self, layer
        derived._identity = blake2b(self._identity + layer.identity.encode(errors="surrogatepass")).digest()
        derived._is_local = self._is_local and layer.is_local
        derived.narrows = self.narrows or isinstance(layer, Where)
        derived.altered_fields = self.altered_fields | layer.fields
        return derived

    def _prepared(self, budget: Budget) -> "Dataset":
        """The same documents, ready to be read in any order."""
        if self._derivation is None:
            return self
        parent = self._derivation[0]._prepared(budget)
        layer = self._derivation[1].settled(parent, budget)
        dataset = self if (parent, layer) == self._derivation else parent._derive(layer)
        if isinstance(layer, Where) and not layer.trusted:
            # Any error must come now. Later it would come or not with the choice of index, which hidden documents sway.
            layer.open(parent, budget)
            if layer.may_fail:
                dataset._summary(_Nothing, _Nothing, budget)
        return dataset

    def _source(self, budget: Budget, remember: bool) -> Fetch:
        """Like `reader`, but it derives afresh. Of the layers below, only those that hide fields are worth a memo."""
        if self._derivation is None:
            return self.reader(budget)
        parent, layer = self._derivation
        remembers = parent._derivation is not None and isinstance(parent._derivation[1], Without)
        read = parent.reader(budget, remember) if remembers else parent._source(budget, remember)
        derive = layer.open(parent, budget)
        return lambda ids: through(derive, read(ids))


class _Nothing:
    """A summary that is kept only so that each document is derived once."""

    size = 0

    def add(self, document: Document) -> None:
        pass

    remove = add
