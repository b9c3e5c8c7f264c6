"""The layer for hidden paths that end in a filter, such as `bio[language != "de"]`. It removes the items that pass."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from math import inf
from typing import Any

from vitrine_groq import syntax
from vitrine_groq.budget import Budget
from vitrine_groq.errors import QueryError
from vitrine_groq.executor.batch_memory import in_halves
from vitrine_groq.executor.frame import BATCH, Frame, Run
from vitrine_groq.executor.program import Program, program_for
from vitrine_groq.parser import parse
from vitrine_groq.values import Document
from vitrine_groq.views.hiding import same_or, split_hidden_path
from vitrine_groq.views.interface import Derive, Layer, ReadableView

_OUTSIDE_THE_ITEM = {syntax.Everything: "*", syntax.Dereference: "->", syntax.Parent: "^"}


@lru_cache(1024)
def item_filter(text: str) -> Program:
    """Compiles what is between the brackets. Raises ValueError unless it reads only the item, and cannot fail."""
    try:
        tree, bracketed = parse(text), parse(f"items[{text}]")
    except QueryError as error:
        raise ValueError(f"the filter does not parse: {error}") from None
    if type(bracketed) is not syntax.Filter:
        raise ValueError('the brackets must hold a condition, such as [language != "de"], not a position or a name')
    for node in syntax.walk(tree):
        if used := f"${node.name}" if type(node) is syntax.Parameter else _OUTSIDE_THE_ITEM.get(type(node)):
            raise ValueError(f"the filter may read only the item itself, so it cannot use {used}")
    try:
        program = program_for(text, {}, Budget(), looped=True)
    except QueryError as error:
        raise ValueError(str(error)) from None
    if program.uses_now:
        raise ValueError("the filter may read only the item itself, so it cannot use now()")
    if not (program.is_plain and program.is_local):
        raise ValueError("the filter is too complex: it may compare the item's fields, joined by &&, || and !")
    return program


@dataclass
class _Place:
    """A field: the filters for its items, and the fields below it that lead to more filters."""

    filters: list[Program] = field(default_factory=list)
    below: dict[str, "_Place"] = field(default_factory=dict)

    def add(self, path: str, program: Program) -> None:
        place = self
        for name in path.split("."):
            place = place.below.setdefault(name, _Place())
        place.filters.append(program)


_NOWHERE = _Place()


class WithoutItems(Layer):
    """Every filter sees its item whole, so hiding one thing never keeps another from being hidden."""

    def __init__(self, fields: Mapping[str, Sequence[str]]) -> None:
        self._identity = repr((type(self).__name__, sorted((name, sorted(paths)) for name, paths in fields.items())))
        self._at_any_depth = _Place()
        self._by_type = {name: _Place() for name in ("*", *fields)}
        names = set()
        for type_name, texts in fields.items():
            for path, condition in map(split_hidden_path, texts):
                if path in ("_id", "_type"):
                    raise ValueError("_id and _type cannot be hidden")
                names.add(path.rpartition(".")[2])
                everywhere = list(self._by_type.values()) if "." in path else [self._at_any_depth]
                for place in everywhere if type_name == "*" else [self._by_type[type_name]]:
                    place.add(path, item_filter(condition or ""))
        self.fields = frozenset(names)

    @property
    def identity(self) -> str:
        return self._identity

    def open(self, parent: ReadableView, budget: Budget) -> Derive:
        # A run holds its program's constants by position, so two filters must never share one.
        runs: defaultdict[Program, Run] = defaultdict(lambda: parent.run({}, budget.apart(inf), datetime.now(UTC)))

        def failing(program: Program, items: Sequence[Any]) -> list[Any]:
            run = runs[program]
            evaluate = in_halves(lambda rows: program.evaluate(Frame(rows.run, rows.values, Frame(rows.run, [None]))))
            return [
                item
                for batch in budget.batches(items, BATCH)
                for item, verdict in zip(batch, evaluate(Frame(run.with_budget(budget.apart(inf)), batch)), strict=True)
                if verdict is not True
            ]

        removal = _Removal(self._at_any_depth.below, failing, budget.tick)
        return lambda documents: [removal.within(document, self._place_of(document)) for document in documents]

    def _place_of(self, document: Document) -> _Place:
        type_name = document.get("_type")
        return self._by_type[type_name if isinstance(type_name, str) and type_name in self._by_type else "*"]


@dataclass
class _Removal:
    at_any_depth: Mapping[str, _Place]
    failing: Callable[[Program, Sequence[Any]], list[Any]]
    tick: Callable[[], None]

    def within(self, value: Any, place: _Place, filters: Sequence[Program] = ()) -> Any:
        """The value without the hidden items in it. `filters` apply if it is an array, and to the arrays in that."""
        self.tick()
        if isinstance(value, (list, tuple)):
            return same_or([self.within(item, place, filters) for item in self._kept(value, filters)], value)
        if not isinstance(value, dict) or not (place.below or self.at_any_depth):
            return value
        kept = {}
        for name, item in value.items():
            below = place.below.get(name, _NOWHERE)
            filters = below.filters + self.at_any_depth.get(name, _NOWHERE).filters
            if not isinstance(item, (list, tuple)) and not self._kept([item], filters):
                continue  # A field that holds one value in place of an array counts as its only item.
            may_change = isinstance(item, (dict, list, tuple)) and (below is not _NOWHERE or self.at_any_depth)
            kept[name] = self.within(item, below, filters) if may_change else item
        return same_or(kept, value)

    def _kept(self, items: Sequence[Any], filters: Sequence[Program]) -> Sequence[Any]:
        for program in filters:
            items = self.failing(program, items)
        return items
