"""An Inference that holds counts and no documents, for a dataset too large for memory. It can be stored."""

import io
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from typing import Any, Self, cast

from vitrine.content.schema.inference import BATCH, MAX_DOCUMENT_FIELDS, Inference
from vitrine.content.schema.links import Directory, Links
from vitrine.content.schema.shape import Shape, Variant, branches, by_type, columns_of
from vitrine.content.schema.tally import Tally
from vitrine_groq import Budget, Document

COUNTS_VERSION = repr([version("vitrine-mcp"), Shape.__slots__, Variant.__slots__, Tally.__slots__])


class _CountedLinks(Links):
    """Counts references by the type of their target, and keeps no ids."""

    def __init__(self, directory: "_Targets") -> None:
        self._targets = directory
        self.reached = Counter()
        self._total = 0

    @property
    def is_empty(self) -> bool:
        return not self._total

    def count(self, identifiers: Sequence[str], sign: int) -> None:
        self._total += sign * len(identifiers)
        self._targets.waiting.append((self, identifiers, sign))


class _Targets(Directory):
    """Collects a batch's references, so that their targets can be looked up together."""

    def __init__(self) -> None:
        self.waiting: list[tuple[_CountedLinks, Sequence[str], int]] = []

    def new_links(self) -> Links:
        return _CountedLinks(self)

    def settle(self, types_of: Callable[[Iterable[str]], Mapping[str, str]]) -> None:
        types = types_of({target for _, targets, _ in self.waiting for target in targets})
        for links, targets, sign in self.waiting:
            (links.reached.update if sign > 0 else links.reached.subtract)(map(types.get, targets))
        self.waiting.clear()


class _CountedType:
    """Stands in for a Collection."""

    def __init__(self) -> None:
        self.count = 0
        self._keys = Tally(MAX_DOCUMENT_FIELDS)
        self._fields: dict[str, Shape] = {}

    def keys(self, budget: Budget) -> Tally:
        return self._keys

    def field(self, name: str, budget: Budget) -> Shape:
        return self._fields[name]

    def add(self, documents: list[Document], sign: int, targets: _Targets, budget: Budget) -> None:
        self.count += sign * len(documents)
        for name, column in branches(self._keys, self._fields, columns_of(documents), sign).items():
            if name not in self._fields:
                self._fields[name] = Shape(targets, name)
            self._fields[name].count(column, sign)
            budget.tick()


class CountedInference(Inference):
    """Every field is counted as its document comes. Once it is shared, make changes to a copy."""

    def __init__(self) -> None:
        super().__init__()
        self._targets = _Targets()
        self._types = cast(dict[str, _CountedType], self.collections)

    def count(
        self,
        documents: Iterable[Document],
        sign: int,
        types_of: Callable[[Iterable[str]], Mapping[str, str]],
        budget: Budget,
    ) -> None:
        """Adds documents, or with a `sign` of -1 takes them out. `types_of` gives each visible id's type."""
        for batch in budget.batches(documents, BATCH):
            for name, alike in by_type(batch).items():
                self._types.setdefault(name, _CountedType()).add(alike, sign, self._targets, budget)
                if not self._types[name].count:
                    del self._types[name]
            self._targets.settle(types_of)

    def dumps(self) -> bytes:
        return pickle.dumps((self._targets, self._types))

    @classmethod
    def loads(cls, stored: bytes) -> Self:
        inference = cls()
        inference._targets, types = _CountsOnly(io.BytesIO(stored)).load()
        inference._types.update(types)
        return inference


class _CountsOnly(pickle.Unpickler):
    """Makes only the classes that hold counts, so that whoever can write the stored bytes cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        for allowed in Counter, Shape, Tally, Variant, _CountedLinks, _CountedType, _Targets:
            if (module, name) == (allowed.__module__, allowed.__name__):
                return allowed
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a stored schema")
