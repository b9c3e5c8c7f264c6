"""Each document's type, fields and references, noted in one pass so that a preview need not read documents again."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import compress, repeat
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from vitrine_groq import Document

K = TypeVar("K", bound=Hashable)

FieldPath = tuple[str, ...]  # arrays are passed through, as in hiddenFields
Mask = NDArray[np.bool_]  # a set of documents, as a flag for each row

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
        document_id, kind = str(document["_id"]), str(document.get("_type"))
        if kind not in self._types:
            self._types[kind] = _Field(self._fields, kind)
        found: set[int] = set()
        references = array("i")
        self._walk(document, self._types[kind], found, references)
        field_set, row = self._field_set_numbers[frozenset(found)], self._rows[document_id]
        if field_set == len(self._field_sets):
            self._field_sets.append(FieldSet(kind, frozenset(self._fields[number].path for number in found)))
        new_rows = len(self._rows) - len(self._field_set_by_row)
        self._field_set_by_row.extend(repeat(ABSENT, new_rows))
        self._references_by_row.extend(repeat(b"", new_rows))
        self._field_set_by_row[row], self._references_by_row[row] = field_set, references.tobytes()
        self.state = object()
        if document.get("_originalId", document_id) != document_id:
            self.original_ids[document_id] = str(document["_originalId"])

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
        return {field_set: count for field_set, count in zip(self._field_sets, counts, strict=False) if count}

    def counts(self, mask: Mask) -> Counter[str]:
        counts: Counter[str] = Counter()
        for field_set, count in self.field_sets(mask).items():
            counts[field_set.type] += count
        return counts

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

    def _walk(self, value: Any, field: _Field, found: set[int], references: "array[int]") -> None:
        """Not the engine's `referenced_ids`: this notes every field, and the path of each `_ref`, in one pass."""
        if type(value) is list:
            for item in value:
                if type(item) is dict or type(item) is list:
                    self._walk(item, field, found, references)
            return
        for name, item in value.items():
            below = field[name]
            found.add(below.number)
            if type(item) is str:
                if name == "_ref":
                    references.extend((below.number, self._rows[item]))
            elif type(item) is dict or type(item) is list:
                self._walk(item, below, found, references)
