"""The layer behind `Dataset.only_referenced`."""

from collections.abc import Callable, Collection, Iterable, Iterator

from vitrine_groq.budget import Budget
from vitrine_groq.errors import LimitError
from vitrine_groq.indexes.postings import ReferenceIndex
from vitrine_groq.references import every_ref, referenced_ids
from vitrine_groq.syntax import Call, Literal, This
from vitrine_groq.values import Document
from vitrine_groq.views.interface import Derive, Layer, ReadableView

_DOCUMENT = This()
_REFERRERS_PER_READ = 32


class OnlyReferenced(Layer):
    """Drops each document of the given types unless a document that stays refers to it.

    Other types always stay. So a chain of references must start at one of those, and a circle keeps nothing.
    """

    drops_documents = True
    is_local = False
    knows_dependents = True

    def __init__(self, types: Collection[str]) -> None:
        self.dropped_types = self._types = tuple(sorted(types))  # not a set, since a `_type` may be an array

    @property
    def identity(self) -> str:
        return repr((type(self).__name__, self._types))

    def open(self, parent: ReadableView, budget: Budget) -> Derive:
        types = self._types

        def derive(documents: list[Document]) -> list[Document | None]:
            ids = [str(document.get("_id")) for document in documents if document.get("_type") in types]
            unused = _Search(parent, types, budget).unreferenced(ids) if ids else ()
            return [None if unused and str(document.get("_id")) in unused else document for document in documents]

        return derive

    def dependents(self, documents: list[Document], parent: ReadableView, budget: Budget) -> Iterable[str]:
        """The documents of its types that these refer to, and those that they refer to in turn."""
        found: set[str] = set()
        while documents:
            ids = list(set(every_ref(documents, budget)) - found)
            documents = [
                each for each in parent.storage.fetch(ids) if each is not None and each.get("_type") in self._types
            ]
            found.update(str(each["_id"]) for each in documents)
        return found


class _Search:
    """Follows references backwards through the index, so it reads only the referrers of the documents in question."""

    def __init__(self, view: ReadableView, types: tuple[str, ...], budget: Budget) -> None:
        indexes = view.indexes(budget)
        self._possible_referrers: Callable[[str], Iterable[str]]
        if finder := indexes.finder:
            self._possible_referrers = lambda name: finder.candidates([Call("references", (Literal(name),))], 1)
            self._is_exact = False
        elif index := indexes.index(_DOCUMENT, None, ReferenceIndex):
            self._possible_referrers, self._is_exact = index.get, indexes.is_exact(index)
        else:
            raise LimitError("The references of this dataset are too many to index.")
        self._read, self._types, self._budget = view.reader(budget), types, budget
        self._verdicts: dict[str, bool] = {}
        self._targets: dict[str, set[str]] = {}  # by referrer, where the index may list hidden references

    def unreferenced(self, ids: list[str]) -> set[str]:
        # Most are settled by their first referrer, and reading those together is several times faster.
        firsts = self._read([next(iter(self._possible_referrers(name)), None) for name in ids])
        for name, first in zip(ids, firsts, strict=True):
            if first is not None and first.get("_type") not in self._types and self._refers(first, name):
                self._verdicts[name] = True
        return {name for name in ids if not (self._verdicts.get(name) or self._is_reached(name))}

    def _is_reached(self, start: str) -> bool:
        leads_to: dict[str, str | None] = {start: None}  # each document met, and the one that it refers to
        pending = [start]
        while pending:
            name = pending.pop()
            for referrer in self._referrers(name):
                referrer_id = str(referrer.get("_id"))
                verdict = referrer.get("_type") not in self._types or self._verdicts.get(referrer_id)
                if verdict:
                    reached: str | None = name
                    while reached is not None:
                        self._verdicts[reached], reached = True, leads_to[reached]
                    return True
                if verdict is None and referrer_id not in leads_to:
                    leads_to[referrer_id] = name
                    pending.append(referrer_id)
        self._verdicts.update(dict.fromkeys(leads_to, False))
        return False

    def _referrers(self, name: str) -> Iterator[Document]:
        for ids in self._budget.batches(self._possible_referrers(name), _REFERRERS_PER_READ):
            yield from (each for each in self._read(ids) if each is not None and self._refers(each, name))

    def _refers(self, referrer: Document, name: str) -> bool:
        if self._is_exact:
            return True
        referrer_id = str(referrer.get("_id"))
        if referrer_id not in self._targets:
            self._targets[referrer_id] = set(referenced_ids(referrer, self._budget.tick))
        return name in self._targets[referrer_id]
