"""What a change to an endpoint would show and hide. It is for editors, who may read the whole source.

Which documents are visible is asked of the same Views that agents get. The rest is arithmetic on an Inventory.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from itertools import chain
from typing import cast

from app.content.inventory import FieldPath, Inventory, Shape
from app.content.local import LocalView
from app.content.source import Source
from app.content.view import Scope, View
from app.cooperation import cooperatively, pause
from app.database.revisions import Revisions
from query import Budget, Document

SAMPLES = 6
EXAMPLES = 4
MAX_REMOTE_DOCUMENTS = 50_000
REMOTE_SAMPLES_PER_TYPE = 20
MAX_REMOTE_SAMPLES = 500

HiddenFields = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Contents:
    """What a source has to offer in one perspective, before any filter."""

    counts: Mapping[str, int]
    paths: Mapping[str, Collection[FieldPath]]
    sampled: bool = False  # fields and references are known from a sample
    partial: bool = False  # only the first MAX_REMOTE_DOCUMENTS were looked at


@dataclass(frozen=True)
class Documents:
    counts: Counter[str]
    examples: Sequence[Document] = ()


@dataclass(frozen=True)
class FieldChange:
    type: str
    path: str
    documents: int


@dataclass(frozen=True)
class CutOff:
    """Hidden documents of one type that visible ones refer to."""

    type: str
    documents: int
    through: Sequence[str]


@dataclass(frozen=True)
class Preview:
    contents: Contents
    visible: Documents
    exposed: Documents
    withdrawn: Documents
    replaced: Documents  # visible before and after, in another draft or release
    exposed_fields: Sequence[FieldChange]
    withdrawn_fields: Sequence[FieldChange]
    cut_off: Sequence[CutOff]
    unmatched: Sequence[tuple[str, str]]  # the type and path of each hidden field that no document has


@dataclass(frozen=True)
class _Whole:
    inventory: Inventory
    sampled: bool = False
    last_id: str | None = None  # where a remote listing stopped short

    def contents(self) -> Contents:
        counts = dict(sorted(self.inventory.counts.items()))
        paths = {kind: list(self.inventory.paths[kind]) for kind in counts}
        return Contents(counts, paths, self.sampled, self.last_id is not None)


@dataclass(frozen=True)
class _Side:
    """The endpoint as it is, or as it would be."""

    whole: _Whole
    view: View
    ids: Set[str]
    hidden: HiddenFields

    def shapes(self, ids: Collection[str]) -> Counter[Shape]:
        return Counter(map(self.whole.inventory.shape_of.__getitem__, ids))

    async def documents(self, ids: Set[str], examples: Sequence[str] | None = None) -> Documents:
        counts: Counter[str] = Counter()
        for shape, count in self.shapes(ids).items():
            counts[shape.type] += count
        return Documents(counts, await _fetch(self.view, examples or heapq.nsmallest(EXAMPLES, ids)))


async def contents(source: Source, perspective: str, revisions: Revisions) -> Contents:
    async with source.open(Scope(perspective), revisions) as view:
        return (await _survey(view)).contents()


async def preview(source: Source, before: Scope | None, after: Scope, revisions: Revisions) -> Preview:
    """`before` is None where nothing of this source is served now. Raises QueryError or Unavailable."""
    async with AsyncExitStack() as views:

        async def side(scope: Scope, like: _Side | None = None) -> _Side:
            if like and like.view.perspective == scope.perspective:
                whole = like.whole
            else:
                whole = await _survey(await views.enter_async_context(source.open(Scope(scope.perspective), revisions)))
            view = await views.enter_async_context(source.open(scope, revisions))
            if like and _selection(scope) == _selection(after):
                return _Side(whole, view, like.ids, scope.hidden_fields)
            # Hiding fields would copy documents of which only the id is wanted.
            selected = await views.enter_async_context(source.open(_selection(scope), revisions))
            ids = await _ids(selected, whole) if scope.groq_filter else whole.inventory.shape_of.keys()
            return _Side(whole, view, ids, scope.hidden_fields)

        new = await side(after)
        return await _compare(await side(before, new) if before else replace(new, ids=frozenset()), new)


async def _compare(old: _Side, new: _Side) -> Preview:
    budget = Budget(pause=pause)
    inventory = new.whole.inventory
    gained, lost = (set(), set()) if old.ids is new.ids else (new.ids - old.ids, old.ids - new.ids)
    overlaid = old.whole.inventory.original_ids.items() ^ inventory.original_ids.items()
    replaced = {document_id for document_id, _ in overlaid if document_id in old.ids and document_id in new.ids}
    kept = new.shapes(new.ids - gained) if old.hidden != new.hidden else Counter[Shape]()
    return Preview(
        contents=new.whole.contents(),
        visible=await new.documents(new.ids, await cooperatively(lambda: _one_of_each_type(new, budget))),
        exposed=await new.documents(gained),
        withdrawn=await old.documents(lost),
        replaced=await new.documents(replaced),
        exposed_fields=await cooperatively(lambda: _uncovered(kept, old.hidden, new.hidden, inventory, budget)),
        withdrawn_fields=await cooperatively(lambda: _uncovered(kept, new.hidden, old.hidden, inventory, budget)),
        cut_off=await cooperatively(lambda: _cut_off(new, budget)),
        unmatched=await cooperatively(lambda: list(_unmatched(new.hidden, inventory, budget))),
    )


def _selection(scope: Scope) -> Scope:
    return Scope(scope.perspective, scope.groq_filter, scope.claims)


async def _survey(view: View) -> _Whole:
    if isinstance(view, LocalView):
        return _Whole(await view.summary("inventory", Inventory))
    listing = cast(list[Document], await view.query(f"* | order(_id) [0..{MAX_REMOTE_DOCUMENTS}] {{_id, _type}}"))
    listed = {str(document["_id"]): document for document in listing[:MAX_REMOTE_DOCUMENTS]}
    by_type: defaultdict[str, list[str]] = defaultdict(list)
    for document_id, document in listed.items():
        by_type[str(document["_type"])].append(document_id)
    each = max(1, min(REMOTE_SAMPLES_PER_TYPE, MAX_REMOTE_SAMPLES // (len(by_type) or 1)))
    for document in await _fetch(view, [document_id for ids in by_type.values() for document_id in ids[:each]]):
        listed[str(document["_id"])] = document
    inventory = Inventory()
    budget = Budget(pause=pause)
    await cooperatively(lambda: list(map(inventory.add, budget.paced(listed.values()))))
    return _Whole(inventory, True, max(listed) if len(listing) > len(listed) else None)


async def _ids(view: View, whole: _Whole) -> Set[str]:
    ids = await (view.query("*[_id <= $last]._id", {"last": whole.last_id}) if whole.last_id else view.query("*._id"))
    # The source may have been written to since the inventory was taken.
    return whole.inventory.shape_of.keys() & cast(list[str], ids)


async def _fetch(view: View, ids: Sequence[str]) -> list[Document]:
    return cast(list[Document], await view.query("*[_id in $ids]", {"ids": list(ids)})) if ids else []


def _one_of_each_type(side: _Side, budget: Budget) -> list[str]:
    """The types with the most fields come first, since they say most about the content."""
    inventory = side.whole.inventory
    first: dict[Shape, str] = {}
    for batch in budget.batches(filter(side.ids.__contains__, reversed(inventory.shape_of)), 4096):
        first.update(zip(map(inventory.shape_of.__getitem__, batch), batch, strict=True))
    fullest: dict[str, str] = {}
    for shape in sorted(first, key=lambda shape: (shape.type.startswith("sanity."), -len(shape.paths), first[shape])):
        fullest.setdefault(shape.type, first[shape])
    return list(fullest.values())[:SAMPLES]


def _hiding_point(hidden: HiddenFields, kind: str, path: FieldPath) -> FieldPath | None:
    """The start of the path that these hidden fields remove from documents of a type, if they remove any of it."""
    everywhere, here = hidden.get("*", ()), hidden.get(kind, ())
    for depth, name in enumerate(path, 1):
        dotted = ".".join(path[:depth])
        if name in everywhere or dotted in everywhere or dotted in here:
            return path[:depth]
    return None


def _uncovered(
    shapes: Counter[Shape], covering: HiddenFields, other: HiddenFields, inventory: Inventory, budget: Budget
) -> list[FieldChange]:
    """The fields of these documents that `covering` hides and `other` does not."""
    fields = {
        kind: {
            path
            for path in budget.paced(inventory.paths[kind])
            if _hiding_point(covering, kind, path) == path and not _hiding_point(other, kind, path)
        }
        for kind in {shape.type for shape in shapes}
    }
    counts: Counter[tuple[str, FieldPath]] = Counter()
    for shape, count in budget.paced(shapes.items()):
        for path in shape.paths & fields[shape.type]:
            counts[shape.type, path] += count
    return [FieldChange(kind, ".".join(path), count) for (kind, path), count in sorted(counts.items())]


def _cut_off(side: _Side, budget: Budget) -> list[CutOff]:
    inventory = side.whole.inventory
    hidden_ids = inventory.shape_of.keys() - side.ids if len(side.ids) < len(inventory.shape_of) else set()
    targets: set[str] = set()
    through: defaultdict[str, list[str]] = defaultdict(list)
    for (kind, path), by_document in sorted(inventory.references.items()) if hidden_ids else ():
        budget.tick()
        if _hiding_point(side.hidden, kind, path):
            continue
        referring = map(by_document.__getitem__, filter(side.ids.__contains__, by_document))
        cut = hidden_ids.intersection(chain.from_iterable(referring))
        targets |= cut
        for target_type in {shape.type for shape in side.shapes(cut)}:
            through[target_type].append(".".join((kind, *path[:-1])))
    counts = Counter(inventory.shape_of[target].type for target in budget.paced(targets))
    return [
        CutOff(kind, counts[kind], through[kind]) for kind in sorted(counts, key=lambda kind: (-counts[kind], kind))
    ]


def _unmatched(hidden: HiddenFields, inventory: Inventory, budget: Budget) -> Iterator[tuple[str, str]]:
    for kind, rules in hidden.items():
        paths = list(chain(*inventory.paths.values()) if kind == "*" else inventory.paths.get(kind, ()))
        known = {".".join(path) for path in budget.paced(paths)}
        known.update(path[-1] for path in paths if kind == "*")
        yield from ((kind, rule) for rule in rules if rule not in known)
