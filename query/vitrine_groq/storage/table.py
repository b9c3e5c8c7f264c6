"""The documents of a root dataset, with the caches that it shares with every dataset derived from it."""

from bisect import bisect_left, insort
from collections.abc import Iterable
from copy import copy

from vitrine_groq.budget import Budget
from vitrine_groq.nesting import weigh
from vitrine_groq.storage.cache import Cache
from vitrine_groq.storage.revision import Change, Revision
from vitrine_groq.values import Document

MIN_CACHE_BYTES = 24 * 2**20
# A structure that lags further is built again, so that the chain of revisions does not hold old documents for ever.
MAX_LAG_CHANGES = 10_000
# Past this many changes, sorting every id is quicker than inserting each.
RESORT_CHANGES = 500


class Table:
    def __init__(self, documents: Iterable[Document]) -> None:
        self.by_id: dict[str, Document] = {}
        self.regular = True  # Every document has an `_id` of its own.
        for position, document in enumerate(documents):
            name = document.get("_id") if type(document) is dict else None
            if type(name) is not str or name in self.by_id:
                name = f"{name if type(name) is str else ''}\0{position:012}"
                self.regular = False
            self.by_id[name] = document
        self.ids = sorted(self.by_id)
        # Scans go in id order, and are faster when that is also the order in memory.
        self.by_id = dict(zip(self.ids, map(self.by_id.__getitem__, self.ids), strict=True))
        self._start_history()

    def apply(self, upserts: Iterable[Document], deletes: Iterable[str]) -> "Table":
        """The next revision: this table if nobody is reading it, or else a copy. Deletions come first."""
        changes = self._changes(upserts, deletes)
        if not changes:
            return self
        superseded = self.revision.next is not None
        table = self._copy() if self.revision.readers or superseded else self
        table._write(changes)
        if superseded or len(table.ids) > 2 * table._sized_for:
            table._start_history()
        else:
            table._extend_history(changes)
        return table

    def _changes(self, upserts: Iterable[Document], deletes: Iterable[str]) -> list[Change]:
        latest: dict[str, Document | None] = dict.fromkeys(deletes)
        for document in upserts:
            name = document.get("_id")
            if not isinstance(name, str):
                raise ValueError("An upserted document needs a string _id")
            latest[name] = document
        changes = (Change(name, self.by_id.get(name), new) for name, new in latest.items())
        return [change for change in changes if change.old is not change.new]

    def _copy(self) -> "Table":
        table = copy(self)
        table.by_id, table.ids = self.by_id.copy(), self.ids.copy()
        table.indexes, table.derived, table.summaries = self.indexes.copy(), self.derived.copy(), self.summaries.copy()
        return table

    def _write(self, changes: list[Change]) -> None:
        for name, _, new in changes:
            if new is None:
                del self.by_id[name]
            else:
                self.by_id[name] = new
        if len(changes) > RESORT_CHANGES:
            self.ids = sorted(self.by_id)
            return
        for name, old, new in changes:
            if new is None:
                del self.ids[bisect_left(self.ids, name)]
            elif old is None:
                insort(self.ids, name)

    def _start_history(self) -> None:
        self.revision = Revision()
        self._sized_for = max(len(self.ids), 1000)
        sample = [self.by_id[name] for name in self.ids[:: len(self.ids) // 200 + 1]]
        content = weigh(sample, Budget()) * len(self.ids) // max(len(sample), 1)
        # Three caches, so that many endpoints cannot push out the indexes that they all use.
        self.indexes = Cache(max(content * 3 // 4, 4 * MIN_CACHE_BYTES))
        self.derived = Cache(max(content // 2, MIN_CACHE_BYTES))
        self.summaries = Cache(max(content // 2, MIN_CACHE_BYTES))

    def _extend_history(self, changes: list[Change]) -> None:
        before, self.revision = self.revision, self.revision.followed_by(changes)
        if before.number // MAX_LAG_CHANGES != self.revision.number // MAX_LAG_CHANGES:
            for cache in (self.indexes, self.derived, self.summaries):
                cache.drop_before(self.revision.number - MAX_LAG_CHANGES)
