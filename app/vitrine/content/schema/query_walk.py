"""Follows a query's filters, projections and references through a schema, to infer the type of each expression."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from vitrine.content.schema.inferred_type import (
    NOTHING,
    UNKNOWN,
    BuiltObject,
    InferredType,
    array_of,
    either,
    objects,
    of_class,
    of_kind,
)
from vitrine.content.schema.schema import Schema
from vitrine.content.type_tests import allowed_types, literal_strings
from vitrine_groq import syntax
from vitrine_groq.syntax import Node

MAX_PATH = 200

# The CMS sets these only on some objects, so asking for one that is absent is no mistake.
OCCASIONAL = frozenset({"_key", "_rev", "_score", "_weak", "_originalId"})
RESULT_KINDS = {"count": "number", "length": "number", "dateTime": "datetime", "dateTime::now": "datetime"}
PASSING_THROUGH = frozenset({"coalesce", "array::unique", "array::compact"})


@dataclass(frozen=True)
class QueryScope:
    this: InferredType
    parent: "QueryScope | None" = None
    item: InferredType = NOTHING
    negated: bool = False
    has_fallback: bool = False  # in an argument of coalesce() that another follows

    def inside(self, this: InferredType) -> "QueryScope":
        return QueryScope(this, self)


class QueryWalk:
    """Subclasses look for mistakes in the `_on` methods. After a mistake, the type is unknown."""

    def __init__(self, schema: Schema, param_classes: Mapping[str, type[Any]]) -> None:
        self._schema = schema
        self._param_classes = param_classes

    def walk(self, query: Node) -> None:
        self._visit(query, QueryScope(NOTHING))

    def _on_missing_field(self, base: InferredType, name: str) -> None:
        """No value that `base` can have has this field."""

    def _on_wrong_kind(self, base: InferredType, operator: str) -> None:
        """`[]`, `->` or `{…}` follows a value that it can never apply to."""

    def _on_comparison(
        self, node: syntax.Comparison, left: InferredType, right: InferredType, scope: QueryScope
    ) -> None:
        """Called for every comparison."""

    def _on_call(self, node: syntax.Call, arguments: list[InferredType], scope: QueryScope) -> None:
        """Called for every call of a function."""

    def _on_condition(self, condition: InferredType) -> None:
        """Called for every expression that is used as true or false."""

    def _on_sort_key(self, key: InferredType) -> None:
        """Called for every key of order()."""

    def _field_path(self, base: InferredType, name: str) -> str:
        """How messages write the field."""
        return name

    def _strings(self, node: Node) -> list[str] | None:
        return literal_strings(node)

    def _spend(self, steps: int) -> None:
        self._schema.budget.tick()

    def _visit(self, node: Node, scope: QueryScope) -> InferredType:
        self._spend(1 + len(scope.this.records) + len(scope.item.records))
        inferred = self._start(node, scope) or self._traversal(node, scope) or self._operation(node, scope)
        return inferred.with_path("…" + inferred.path[-MAX_PATH:]) if len(inferred.path) > MAX_PATH + 1 else inferred

    def _start(self, node: Node, scope: QueryScope) -> InferredType | None:
        match node:
            case syntax.This():
                return replace(scope.this, direct=False)
            case syntax.Item():
                return scope.item
            case syntax.Everything():
                return array_of(objects(self._schema.documents)) if self._schema.documents else UNKNOWN
            case syntax.Parent(levels):
                outer: QueryScope | None = scope
                for _ in range(levels):
                    outer = outer and outer.parent
                return outer.this.with_path(".".join("^" * levels)) if outer else UNKNOWN
            case syntax.Literal(value):
                return of_class(type(value)) if value is not None else NOTHING
            case syntax.Parameter(name):
                return of_class(self._param_classes.get(name))
            case syntax.Array(items):
                return array_of(either(self._member(item, scope) for item in items))
            case syntax.Object(entries):
                return self._object(entries, scope)
        return None

    def _traversal(self, node: Node, scope: QueryScope) -> InferredType | None:
        match node:
            case syntax.Attribute(base, name):
                return self._attribute(self._visit(base, scope), name)
            case syntax.Dereference(base):
                return self._dereference(self._visit(base, scope))
            case syntax.ArrayCoerce(base) | syntax.Slice(base) | syntax.OpenSlice(base):
                array = self._array(base, scope)
                return array_of(array.each).with_path(array.bracketed("[]"))
            case syntax.Element(base, index):
                array = self._array(base, scope)
                return array.each.with_path(array.bracketed(f"[{index}]"))
            case syntax.Filter(base, predicate):
                array = self._visit(base, scope)
                inner = scope.inside(array.each.with_path(array.bracketed("[]")))
                self._condition(predicate, inner)
                return array_of(self._narrowed(predicate, inner).this).with_path(array.bracketed("[…]"))
            case syntax.Projection(base, body):
                return self._projection(self._visit(base, scope), body, scope)
            case syntax.Map(base, each) | syntax.FlatMap(base, each):
                array = self._visit(base, scope)
                mapped = self._visit(each, replace(scope, item=array.each.with_path(array.path)))
                items = flattened(mapped) if isinstance(node, syntax.FlatMap) else mapped
                return replace(array_of(items), path=mapped.path, mapped=True)
            case syntax.Order(base, keys) | syntax.Score(base, keys):
                array = self._visit(base, scope)
                for key in keys:
                    self._visit(key, scope.inside(array.each))
                return array
        return None

    def _operation(self, node: Node, scope: QueryScope) -> InferredType:
        match node:
            case syntax.Comparison() | syntax.And() | syntax.Or() | syntax.Not():
                self._logic(node, scope)
            case syntax.Pair(condition, value):
                self._condition(condition, scope)
                return self._visit(value, self._narrowed(condition, scope))
            case syntax.Select(branches, fallback):
                return either([self._visit(branch, scope) for branch in (*branches, fallback)])
            case syntax.SortKey(value):
                self._on_sort_key(self._visit(value, scope))
            case syntax.Call(name, arguments):
                leading = replace(scope, has_fallback=True) if name == "coalesce" else scope
                given = [self._visit(each, scope if each is arguments[-1] else leading) for each in arguments]
                self._on_call(node, given, scope)
                if name in PASSING_THROUGH:
                    return either(given).with_path("")
                return of_kind(RESULT_KINDS.get(name)).with_path(f"{name}({given[0].path or '…' if given else ''})")
            case syntax.Diff(_, before, after):
                self._visit(syntax.Array((before, after)), scope)
            case _:
                for child in syntax.children(node):
                    self._visit(child, scope)
        return UNKNOWN

    def _logic(self, node: Node, scope: QueryScope) -> None:
        match node:
            case syntax.Comparison(_, left, right):
                self._on_comparison(node, self._visit(left, scope), self._visit(right, scope), scope)
            case syntax.And(operands):
                narrowed = self._narrowed(node, scope)
                for operand in operands:
                    self._condition(operand, narrowed if allowed_types(operand, self._strings) is None else scope)
            case syntax.Or(operands):
                for operand in operands:
                    self._condition(operand, scope)
            case syntax.Not(operand):
                self._condition(operand, replace(scope, negated=not scope.negated))

    def _condition(self, node: Node, scope: QueryScope) -> None:
        self._on_condition(self._visit(node, scope))

    def _member(self, node: Node, scope: QueryScope) -> InferredType:
        return self._visit(node.value, scope).each if isinstance(node, syntax.Spread) else self._visit(node, scope)

    def _array(self, node: Node, scope: QueryScope) -> InferredType:
        array = self._visit(node, scope)
        if array.known and array.path and not array.items:
            self._on_wrong_kind(array, "[]")
            return UNKNOWN
        return array

    def _object(self, entries: tuple[Node, ...], scope: QueryScope) -> InferredType:
        fields, spreads = {}, []
        for entry in entries:
            if isinstance(entry, syntax.Entry):
                fields[entry.name] = self._visit(entry.value, scope)
            else:
                spreads.append(self._visit(entry.value if isinstance(entry, syntax.Spread) else entry, scope))
        merged = either([objects(built=[BuiltObject(fields)]), *spreads])
        return replace(objects(merged.records, merged.built), open=not all(each.known for each in spreads))

    def _projection(self, base: InferredType, body: Node, scope: QueryScope) -> InferredType:
        if base.known and base.kinds == {"array"}:
            self._on_wrong_kind(base, "{…}")
            return UNKNOWN
        return self._visit(body, scope.inside(base))

    def _attribute(self, base: InferredType, name: str) -> InferredType:
        if found := base.field(name):
            found = found.with_path(self._field_path(base, name))
            return replace(found, type_of=base) if name == "_type" else found
        if base.known and name not in OCCASIONAL:
            self._on_missing_field(base, name)
        return UNKNOWN

    def _dereference(self, base: InferredType) -> InferredType:
        if base.known and not base.references and not base.field("_ref"):
            self._on_wrong_kind(base, "->")
            return UNKNOWN
        links = [record.links for record in base.records if record.links]
        names = sorted({name for each in links for name in each.targets})
        unseen = self._schema.totals is not None and any(each.dangling for each in links)
        targets = objects(self._schema.types[name] for name in names if name in self._schema.types)
        return replace(targets, open=base.open or bool(base.built) or unseen or not names, path=f"{_own(base)}->")

    def _narrowed(self, condition: Node, scope: QueryScope) -> QueryScope:
        """The scope, with `@` narrowed to the types that a `_type` test in the condition allows."""
        names = allowed_types(condition, self._strings)
        return scope if names is None else replace(scope, this=scope.this.of_types(names))


def _own(base: InferredType) -> str:
    return base.path if base.direct else "@"


def flattened(inferred: InferredType) -> InferredType:
    return either([inferred.each, replace(inferred, kinds=inferred.kinds - {"array"}, items=None)])
