"""Each document's type, fields and references, noted in one pass so that a preview need not read documents again."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from query import Document

FieldPath = tuple[str, ...]  # arrays are passed through, as in hiddenFields

BYTES_PER_DOCUMENT = 200
BYTES_PER_SHAPE = 2000


class Shape(NamedTuple):
    type: str
    paths: frozenset[FieldPath]


class Inventory:
    """A summary of a dataset, which the engine keeps up by delta."""

    def __init__(self) -> None:
        self.shape_of: dict[str, Shape] = {}
        self.original_ids: dict[str, str] = {}  # where a draft or a release lies over the document
        self.counts: Counter[str] = Counter()
        self.paths: defaultdict[str, Counter[FieldPath]] = defaultdict(Counter)  # by type, counting shapes
        self.references: defaultdict[tuple[str, FieldPath], dict[str, list[str]]] = defaultdict(dict)
        self._shapes: dict[Shape, Shape] = {}  # most documents share theirs
        self._uses: Counter[Shape] = Counter()

    @property
    def size(self) -> int:
        return len(self.shape_of) * BYTES_PER_DOCUMENT + len(self._shapes) * BYTES_PER_SHAPE

    def add(self, document: Document) -> None:
        document_id, kind = str(document["_id"]), str(document.get("_type"))
        paths: set[FieldPath] = set()
        targets: defaultdict[FieldPath, list[str]] = defaultdict(list)
        _walk(document, (), paths, targets)
        shape = Shape(kind, frozenset(paths))
        shape = self.shape_of[document_id] = self._shapes.setdefault(shape, shape)
        if not self._uses[shape]:
            self.paths[kind].update(paths)
        self._uses[shape] += 1
        self.counts[kind] += 1
        for path, ids in targets.items():
            self.references[kind, path][document_id] = ids
        if "_originalId" in document:
            self.original_ids[document_id] = str(document["_originalId"])

    def remove(self, document: Document) -> None:
        document_id = str(document["_id"])
        shape = self.shape_of.pop(document_id)
        self._uses[shape] -= 1
        if not self._uses[shape]:
            del self._uses[shape], self._shapes[shape]
            self.paths[shape.type] -= Counter(shape.paths)
        self.counts -= Counter([shape.type])
        for path in shape.paths:
            self.references.get((shape.type, path), {}).pop(document_id, None)
        self.original_ids.pop(document_id, None)


def _walk(value: Any, path: FieldPath, paths: set[FieldPath], targets: defaultdict[FieldPath, list[str]]) -> None:
    if type(value) is list:
        for item in value:
            if type(item) is dict or type(item) is list:
                _walk(item, path, paths, targets)
        return
    for name, item in value.items():
        below = (*path, name)
        paths.add(below)
        if type(item) is dict or type(item) is list:
            _walk(item, below, paths, targets)
        elif name == "_ref" and type(item) is str:
            targets[below].append(item)
