"""Finds misspelt types and fields in `groqFilter` and `hiddenFields`, which would show what they were meant to hide.

A name is a slip if no document has it at that place, while one there has a name that is a keystroke away. A name that
is only absent is fine. What is found may name hidden fields, so it is for editors alone.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from vitrine.content.schema import Schema
from vitrine.content.schema.inferred_type import InferredType
from vitrine.content.schema.query_walk import QueryWalk
from vitrine.content.schema.query_walk import Scope as QueryScope
from vitrine.content.schema.shape import Record, Shape
from vitrine.content.view import Scope
from vitrine.runtime.errors import BadSetting
from vitrine.settings.spelling import is_one_slip
from vitrine_groq import parse, syntax

MAX_CHECKED_SCOPES = 1024  # whose outcome a source remembers


@dataclass(frozen=True)
class Slip:
    what: str  # "type" or "field"
    name: str
    meant: str
    keys: tuple[str, ...]  # the setting that has it

    def fault(self) -> BadSetting:
        return BadSetting(
            f"no document has the {self.what} `{self.name}`. Did you mean `{self.meant}`? "
            f"If `{self.name}` is right, add it to absentNames",
            *self.keys,
        )


async def find_slips(schema: Schema, scope: Scope) -> list[Slip]:
    """`schema` is that of the whole source, in the scope's perspective."""
    slips = await schema.study(lambda: [*_in_filter(schema, scope), *_in_hidden_fields(schema, scope)])
    return [slip for slip in slips if slip.name not in (scope.absent_names or ())]


def names_key(scope: Scope) -> Hashable:
    """The same for scopes that have the same slips."""
    return scope.perspective, scope.groq_filter, repr(scope.hidden_fields), tuple(scope.absent_names or ())


def _slips(what: str, name: str, known: Collection[str], *keys: str) -> list[Slip]:
    twins = () if name in known else [each for each in known if is_one_slip(name, each)]
    meant = min(twins, key=lambda twin: (twin.casefold() != name.casefold(), twin), default=None)
    return [] if meant is None else [Slip(what, name, meant, keys)]


def _in_filter(schema: Schema, scope: Scope) -> list[Slip]:
    if scope.groq_filter is None:
        return []
    walk = _FilterWalk(schema)
    walk.walk(syntax.Filter(syntax.Everything(), parse(scope.groq_filter)))
    return walk.slips


class _FilterWalk(QueryWalk):
    def __init__(self, schema: Schema) -> None:
        super().__init__(schema, {})
        self.slips: list[Slip] = []

    def _on_missing_field(self, base: InferredType, name: str) -> None:
        self.slips += _slips("field", name, base.names() | base.each.names(), "groqFilter")

    def _on_comparison(
        self, node: syntax.Comparison, left: InferredType, right: InferredType, scope: QueryScope
    ) -> None:
        if node.operator not in ("==", "!=", "in"):
            return
        for subject, other in (left, node.right), (right.items or right, node.left):
            if (owner := subject.type_of) and owner.known:
                known = self._schema.types.keys() if owner.are_documents else {each.name for each in owner.records}
                for item in other.items if isinstance(other, syntax.Array) else (other,):
                    for name in self._strings(item) or ():
                        self.slips += _slips("type", name, known, "groqFilter")


def _in_hidden_fields(schema: Schema, scope: Scope) -> Iterator[Slip]:
    for kind, paths in scope.hidden_fields.items():
        if kind != "*" and kind not in schema.types:
            # If the twin is listed too, the editor has told the two apart.
            yield from _slips("type", kind, schema.types.keys() - scope.hidden_fields.keys(), "hiddenFields", kind)
            continue
        documents: Sequence[Record] = schema.documents if kind == "*" else [schema.types[kind]]
        hidden = {"_id", "_type", *paths, *scope.hidden_fields.get("*", ())}
        for path in paths:
            if kind == "*" and "." not in path:
                parent, name, known = "", path, _names_at_any_depth(documents, path)
            else:
                parent, name, known = _follow(documents, path)
            if name not in known:
                # A twin that is hidden too, or cannot be, is not on display by mistake.
                shown = {each for each in known if parent + each not in hidden}
                yield from _slips("field", name, shown, "hiddenFields", kind)


def _follow(records: Sequence[Record], path: str) -> tuple[str, str, set[str]]:
    """Goes down the path as far as it exists. Gives the part behind, the next name, and the names found there."""
    parent, (name, *rest) = "", path.split(".")
    while rest and name in _names(records):
        records = _records_in(record.field(name) for record in records)
        parent, (name, *rest) = f"{parent}{name}.", rest
    return parent, name, _names(records)


def _names_at_any_depth(records: Sequence[Record], wanted: str) -> set[str]:
    """Stops at the depth that has the wanted name, since each field that is looked into must first be counted."""
    names: set[str] = set()
    while records and wanted not in (names := names | _names(records)):
        records = _records_in(record.field(name) for record in records for name in record.names())
    return names


def _names(records: Iterable[Record]) -> set[str]:
    return {name for record in records for name in record.names()}


def _records_in(shapes: Iterable[Shape | None]) -> list[Record]:
    """The objects in these fields, through any arrays."""
    records: list[Record] = []
    for shape in shapes:
        while shape:
            records += shape.records
            shape = shape.items
    return records
