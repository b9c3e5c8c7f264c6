"""Each document's type, fields and references, noted in one pass so that a preview need not read documents again."""

from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, compress, count, filterfalse, pairwise, repeat
from operator import length_hint
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from vitrine.content.schema.columns import split_by_key
from vitrine_groq import Document

K = TypeVar("K", bound=Hashable)

FieldPath = tuple[str, ...]  # arrays are passed through, as in hiddenFields
Mask = NDArray[np.bool_]  # a set of documents, as a flag for each row
Numbers = NDArray[np.intc]

MOST_VALUES_AT_ONCE = 32_768
BYTES_PER_ROW = 150
BYTES_PER_FIELD_SET = 2000
ABSENT = -1


class FieldSet(NamedTuple):
    """A document's type and the paths of all its fields. Many documents usually have the same."""

    type: str
    paths: frozenset[FieldPath]


class _Numbering(dict[K, int], Generic[K]):
    """Numbers each key as it is first looked up."""

    def __init__(self) -> None:
        self.listed: list[K] = []

    def __missing__(self, key: K) -> int:
        self[key] = len(self.listed)
        self.listed.append(key)
        return self[key]

    def numbers(self, keys: list[K]) -> list[int]:
        new = dict.fromkeys(filterfalse(self.__contains__, keys))
        self.update(zip(new, count(len(self.listed)), strict=False))
        self.listed += new
        return list(map(self.__getitem__, keys))


class _Field(dict[str, "_Field"]):
    """A path within one type, and the fields below it by name."""

    def __init__(self, fields: list["_Field"], kind: str, path: FieldPath = ()) -> None:
        self.fields, self.type, self.path, self.number = fields, kind, path, len(fields)
        fields.append(self)

    def __missing__(self, name: str) -> "_Field":
        below = self[name] = _Field(self.fields, self.type, (*self.path, name))
        return below


class Inventory:
    """Unlike the schema, which counts by type, it can count any set of documents, given as a Mask.

    Each id has a row, even one that is only the target of a `_ref`. The engine updates it after each write.
    """

    keeps_documents = False

    def __init__(self) -> None:
        self.original_ids: dict[str, str] = {}  # of documents that are shown in a draft's or a release's version
        self.state = object()  # replaced at each change, which tells that a cached Mask is out of date
        self._rows = _Numbering[str]()
        self._fields: list[_Field] = []
        self._types: dict[str, _Field] = {}
        self._field_set_numbers = _Numbering[frozenset[int]]()
        self._field_sets: list[FieldSet] = []
        self._field_set_by_row = array("i")
        self._references_by_row: list[bytes] = []  # packed pairs of a field's number and its target's row

    @property
    def size(self) -> int:
        return len(self._rows) * BYTES_PER_ROW + len(self._field_sets) * BYTES_PER_FIELD_SET

    def add(self, document: Document) -> None:
        deque(self.add_all([document]), maxlen=0)

    def add_all(self, documents: Sequence[Document]) -> Iterator[None]:
        """Yields after each small part of the work."""
        by_type: defaultdict[str, list[Document]] = defaultdict(list)
        for document in documents:
            by_type[str(document.get("_type"))].append(document)
            if "_originalId" in document and document["_originalId"] != document["_id"]:
                self.original_ids[str(document["_id"])] = str(document["_originalId"])
        for kind, alike in by_type.items():
            yield from self._add_of_type(kind, alike)
        self.state = object()

    def remove(self, document: Document) -> None:
        document_id = str(document["_id"])
        self._field_set_by_row[self._rows[document_id]] = ABSENT
        self.state = object()
        self.original_ids.pop(document_id, None)

    def everything(self) -> Mask:
        return np.array(self._field_set_by_row) >= 0

    def mask(self, ids: Iterable[str]) -> Mask:
        """The documents with these ids. Unknown ids are ignored."""
        flags = np.zeros(len(self._rows) + 1, np.bool_)  # unknown ids set the extra last flag
        flags[np.fromiter(map(self._rows.get, ids, repeat(ABSENT)), np.intp)] = True
        return flags[:-1] & self.everything()

    def ids(self, mask: Mask, limit: int | None = None) -> list[str]:
        return list(map(self._rows.listed.__getitem__, np.flatnonzero(mask)[:limit].tolist()))

    def field_sets(self, mask: Mask) -> dict[FieldSet, int]:
        """How many of these documents have each FieldSet."""
        counts = np.bincount(np.array(self._field_set_by_row)[mask]).tolist()
        return {field_set: total for field_set, total in zip(self._field_sets, counts, strict=False) if total}

    def counts(self, mask: Mask) -> Counter[str]:
        """By type, in alphabetical order, so that every process lists types with equal counts alike."""
        counts: Counter[str] = Counter()
        for field_set, total in self.field_sets(mask).items():
            counts[field_set.type] += total
        return Counter(dict(sorted(counts.items())))

    def paths(self) -> dict[str, set[FieldPath]]:
        by_type: defaultdict[str, set[FieldPath]] = defaultdict(set)
        for field_set in self.field_sets(self.everything()):
            by_type[field_set.type] |= field_set.paths
        return dict(by_type)

    def one_of_each_field_set(self, mask: Mask) -> dict[FieldSet, str]:
        rows = np.flatnonzero(mask)
        numbers, firsts = np.unique(np.array(self._field_set_by_row)[rows], return_index=True)
        return {
            self._field_sets[number]: self._rows.listed[row] for number, row in zip(numbers, rows[firsts], strict=True)
        }

    def references(self, sources: Mask, targets: Mask) -> Iterator[tuple[str, FieldPath, Mask]]:
        """Each type and `_ref` path by which the sources refer to targets, and the targets that it reaches."""
        pairs = np.frombuffer(b"".join(compress(self._references_by_row, sources.tolist())), np.intc)
        wanted = targets[pairs[1::2]]
        numbers, rows = pairs[::2][wanted], pairs[1::2][wanted]
        for number in np.flatnonzero(np.bincount(numbers)).tolist():
            reached = np.zeros_like(targets)
            reached[rows[numbers == number]] = True
            yield self._fields[number].type, self._fields[number].path, reached

    def _add_of_type(self, kind: str, documents: list[Document]) -> Iterator[None]:
        if kind not in self._types:
            self._types[kind] = _Field(self._fields, kind)
        rows = self._rows.numbers([str(document["_id"]) for document in documents])
        in_all: set[int] = set()
        in_some: list[list[int]] = [[] for _ in documents]
        references: list[Numbers] = []  # each of an owner, a field's number and a target's row
        for field, values, owners in _walk(self._types[kind], documents):
            if len(having := np.flatnonzero(np.bincount(owners))) == len(documents):
                in_all.add(field.number)
            else:
                for owner in having.tolist():
                    in_some[owner].append(field.number)
            if field.path[-1] == "_ref":
                ids, owners = _of_class(str, values, owners)
                targets = np.array(self._rows.numbers(ids), np.intc)
                references.append(np.column_stack([owners, np.full_like(owners, field.number), targets]))
            yield
        new_rows = len(self._rows) - len(self._field_set_by_row)
        self._field_set_by_row.extend(repeat(ABSENT, new_rows))
        self._references_by_row.extend(repeat(b"", new_rows))
        optional = list(map(tuple, in_some))
        numbers = {some: self._field_set_number(kind, frozenset(in_all.union(some))) for some in set(optional)}
        for row, some, packed in zip(rows, optional, _packed_by_owner(references, len(rows)), strict=True):
            self._field_set_by_row[row], self._references_by_row[row] = numbers[some], packed

    def _field_set_number(self, kind: str, fields: frozenset[int]) -> int:
        if (number := self._field_set_numbers[fields]) == len(self._field_sets):
            self._field_sets.append(FieldSet(kind, frozenset(self._fields[field].path for field in fields)))
        return number


def _walk(root: _Field, documents: list[Document]) -> Iterator[tuple[_Field, list[Any], Numbers]]:
    """Each field at any depth, with its values and the position of the document that owns each. A field may recur."""
    pending: list[tuple[_Field, list[Any], Numbers]] = [(root, documents, np.arange(len(documents), dtype=np.intc))]
    while pending:
        field, values, owners = pending.pop()
        classes = set(map(type, values))
        if classes.isdisjoint((list, dict)):
            continue
        if len(values) > 1 and sum(map(length_hint, values)) > MOST_VALUES_AT_ONCE:
            half = len(values) // 2
            pending += [(field, values[:half], owners[:half]), (field, values[half:], owners[half:])]
            continue
        if list in classes:
            arrays, of_arrays = _of_class(list, values, owners) if len(classes) > 1 else (values, owners)
            pending.append((field, list(chain.from_iterable(arrays)), of_arrays.repeat(list(map(len, arrays)))))
        if dict in classes:
            objects, of_objects = _of_class(dict, values, owners) if len(classes) > 1 else (values, owners)
            for name, (column, places) in split_by_key(objects).items():
                pending.append((field[name], column, of_objects if places is None else of_objects[places]))
                yield pending[-1]


def _of_class(class_: type, values: list[Any], owners: Numbers) -> tuple[list[Any], Numbers]:
    wanted = [type(value) is class_ for value in values]
    return (values, owners) if all(wanted) else (list(compress(values, wanted)), owners[wanted])


def _packed_by_owner(references: list[Numbers], owners: int) -> list[bytes]:
    if not references:
        return [b""] * owners
    table = np.concatenate(references)
    table = table[table[:, 0].argsort(kind="stable")]
    packed, pair_bytes = table[:, 1:].tobytes(), 2 * table.itemsize
    starts = (table[:, 0].searchsorted(np.arange(owners + 1)) * pair_bytes).tolist()
    return [packed[start:end] for start, end in pairwise(starts)]
