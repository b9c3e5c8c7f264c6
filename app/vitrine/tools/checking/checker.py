"""Follows a query's filters, projections and references through a schema, and notes each step that cannot match."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from vitrine.content.schema import Schema
from vitrine.content.view import Params
from vitrine.settings.spelling import nearest, shortened, slip_for
from vitrine.tools.checking import findings
from vitrine.tools.checking.findings import Finding, joined
from vitrine.tools.checking.inferred_type import (
    NOTHING,
    SCALARS,
    UNKNOWN,
    BuiltObject,
    InferredType,
    array_of,
    either,
    objects,
    of_class,
    of_kind,
)
from vitrine.tools.text import quoted
from vitrine_groq import syntax
from vitrine_groq.syntax import Node

MAX_FINDINGS = 8
MAX_STEPS = 100_000  # each node costs one, and one more for each type or value that it is compared with
MAX_VALUES_CHECKED = 100
MAX_PATH = 200
OWN_FIELD_LIKENESS = 0.7  # `_rfe` is a slip for `_ref`, even where the target could have any field

# The CMS sets these only on some objects, so asking for one that is absent is no mistake.
OCCASIONAL = frozenset({"_key", "_rev", "_score", "_weak", "_originalId"})
RESULT_KINDS = {"count": "number", "length": "number", "dateTime": "datetime", "dateTime::now": "datetime"}
PASSING_THROUGH = frozenset({"coalesce", "array::unique", "array::compact"})


@dataclass(frozen=True)
class Scope:
    this: InferredType
    parent: "Scope | None" = None
    item: InferredType = NOTHING
    negated: bool = False

    def inside(self, this: InferredType) -> "Scope":
        return Scope(this, self)


class _StopChecking(Exception):
    pass


class Checker:
    """Infers each expression's type. After a mistake, or where the schema is silent, the type is unknown and passes."""

    def __init__(self, schema: Schema, params: Params, param_classes: Mapping[str, type[Any]]) -> None:
        self._schema = schema
        self._params = params
        self._param_classes = param_classes
        self._found: dict[Finding, None] = {}
        self._steps = 0

    def check(self, query: Node) -> list[Finding]:
        with suppress(_StopChecking, RecursionError):  # the deepest queries overflow the stack here
            self._visit(query, Scope(NOTHING))
        return list(self._found)

    def _note(self, finding: Finding, *, certain: bool = False) -> InferredType:
        if self._schema.totals is not None and not certain:
            finding = replace(finding, text=f"Going by a sample, which may miss rare cases: {finding.text}")
        self._found[finding] = None
        if len(self._found) >= MAX_FINDINGS:
            raise _StopChecking
        return UNKNOWN

    def _spend(self, steps: int) -> None:
        self._schema.budget.tick()
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise _StopChecking

    def _visit(self, node: Node, scope: Scope) -> InferredType:
        self._spend(1 + len(scope.this.records) + len(scope.item.records))
        inferred = self._start(node, scope) or self._traversal(node, scope) or self._operation(node, scope)
        return inferred.with_path("…" + inferred.path[-MAX_PATH:]) if len(inferred.path) > MAX_PATH + 1 else inferred

    def _start(self, node: Node, scope: Scope) -> InferredType | None:
        match node:
            case syntax.This():
                return replace(scope.this, direct=False)
            case syntax.Item():
                return scope.item
            case syntax.Everything():
                return array_of(objects(self._schema.documents)) if self._schema.documents else UNKNOWN
            case syntax.Parent(levels):
                outer: Scope | None = scope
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

    def _traversal(self, node: Node, scope: Scope) -> InferredType | None:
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
                items = _flattened(mapped) if isinstance(node, syntax.FlatMap) else mapped
                return replace(array_of(items), path=mapped.path, mapped=True)
            case syntax.Order(base, keys) | syntax.Score(base, keys):
                array = self._visit(base, scope)
                for key in keys:
                    self._visit(key, scope.inside(array.each))
                return array
        return None

    def _operation(self, node: Node, scope: Scope) -> InferredType:
        match node:
            case syntax.Comparison() | syntax.And() | syntax.Or() | syntax.Not():
                self._logic(node, scope)
            case syntax.Pair(condition, value):
                self._condition(condition, scope)
                return self._visit(value, self._narrowed(condition, scope))
            case syntax.Select(branches, fallback):
                return either([self._visit(branch, scope) for branch in (*branches, fallback)])
            case syntax.SortKey(value):
                key = self._visit(value, scope)
                if key.known and key.path and not key.kinds & SCALARS:
                    self._note(findings.unsortable(key))
            case syntax.Call(name, arguments):
                given = [self._visit(argument, scope) for argument in arguments]
                if name in PASSING_THROUGH:
                    return either(given).with_path("")
                return of_kind(RESULT_KINDS.get(name)).with_path(f"{name}({given[0].path or '…' if given else ''})")
            case syntax.Diff(_, before, after):
                self._visit(syntax.Array((before, after)), scope)
            case _:
                for child in syntax.children(node):
                    self._visit(child, scope)
        return UNKNOWN

    def _logic(self, node: Node, scope: Scope) -> None:
        match node:
            case syntax.Comparison():
                self._comparison(node, scope)
            case syntax.And(operands):
                narrowed = self._narrowed(node, scope)
                for operand in operands:
                    self._condition(operand, scope if self._is_type_test(operand) else narrowed)
            case syntax.Or(operands):
                for operand in operands:
                    self._condition(operand, scope)
            case syntax.Not(operand):
                self._condition(operand, replace(scope, negated=not scope.negated))

    def _condition(self, node: Node, scope: Scope) -> None:
        condition = self._visit(node, scope)
        if condition.known and condition.path and "boolean" not in condition.kinds:
            self._note(findings.not_a_condition(condition))

    def _member(self, node: Node, scope: Scope) -> InferredType:
        return self._visit(node.value, scope).each if isinstance(node, syntax.Spread) else self._visit(node, scope)

    def _array(self, node: Node, scope: Scope) -> InferredType:
        array = self._visit(node, scope)
        return self._note(findings.not_an_array(array)) if array.known and array.path and not array.items else array

    def _object(self, entries: tuple[Node, ...], scope: Scope) -> InferredType:
        fields, spreads = {}, []
        for entry in entries:
            if isinstance(entry, syntax.Entry):
                fields[entry.name] = self._visit(entry.value, scope)
            else:
                spreads.append(self._visit(entry.value if isinstance(entry, syntax.Spread) else entry, scope))
        merged = either([objects(built=[BuiltObject(fields)]), *spreads])
        return replace(objects(merged.records, merged.built), open=not all(each.known for each in spreads))

    def _projection(self, base: InferredType, body: Node, scope: Scope) -> InferredType:
        if base.known and base.kinds == {"array"}:
            return self._note(findings.array_as_one(base, "{…}"))
        return self._visit(body, scope.inside(base))

    def _attribute(self, base: InferredType, name: str) -> InferredType:
        if found := base.field(name):
            found = found.with_path(joined(base.path if base.direct else "", name))
            return replace(found, type_of=base) if name == "_type" else found
        if not base.known or name in OCCASIONAL:
            return UNKNOWN
        if "object" not in base.kinds:
            return self._note((findings.field_of_array if base.items else findings.field_of_scalar)(base, name))
        if base.references:
            targets = self._dereference(base)
            meant = name if targets.field(name) else nearest(name, targets.names() | base.names())
            if targets.open and nearest(name, base.names(), OWN_FIELD_LIKENESS):
                meant = None
            if meant and meant not in base.names():
                return self._note(findings.field_of_reference(base, name, meant))
        return self._note(findings.unknown_field(base, name))

    def _dereference(self, base: InferredType) -> InferredType:
        if base.known and not base.references and not base.field("_ref"):
            return self._note(findings.array_as_one(base, "->") if base.items else findings.not_a_reference(base))
        links = [record.links for record in base.records if record.links]
        names = sorted({name for each in links for name in each.targets})
        unseen = self._schema.totals is not None and any(each.dangling for each in links)
        targets = objects(self._schema.types[name] for name in names if name in self._schema.types)
        return replace(targets, open=base.open or bool(base.built) or unseen or not names, path=f"{_own(base)}->")

    def _comparison(self, node: syntax.Comparison, scope: Scope) -> None:
        operator, left, right = node.operator, self._visit(node.left, scope), self._visit(node.right, scope)
        if operator == "match":
            ranked = isinstance(node.right, syntax.Call) and node.right.name == "text::query"
            text = _flattened(left)
            if left.path and text.known and not ranked and text.kinds == {"object"}:
                self._note(findings.not_text(left))
            return
        if operator == "in":
            if right.known and right.path and not right.items:
                self._note(findings.not_a_list(right))
            right = right.items_with_path()
        mirrored = operator.translate(str.maketrans("<>", "><"))
        for subject, sign, other, other_node in (
            (left, operator, right, node.right),
            (right, mirrored, left, node.left),
        ):
            if subject.path and subject.known and other.known and other.kinds <= SCALARS - subject.kinds:
                self._note(findings.incomparable(subject, other, sign, other.path or _shown(other_node)))
                return
            if operator in ("==", "!=", "in"):
                self._values(subject, other_node, excluded=scope.negated != (operator == "!="))

    def _values(self, subject: InferredType, other: Node, *, excluded: bool) -> None:
        if subject.type_of:
            self._types(subject.type_of, subject.path, other, excluded)
        elif subject.path and (choices := subject.choices()):
            for value in self._strings(other) or ():
                if value not in choices:
                    self._spend(len(choices))
                    self._note(findings.unlike_any(subject.path, value, choices))

    def _types(self, owner: InferredType, path: str, other: Node, excluded: bool) -> None:
        if not owner.known or owner.built or not owner.records:
            return
        present = [record.name for record in owner.records if record.name]
        for name in self._strings(other) or ():
            if owner.are_documents and name not in self._schema.types:
                self._spend(len(self._schema.types))
                # Excluding a type that does not exist is harmless, unless it is a typo for one that does.
                if not excluded or slip_for(name, self._schema.types):
                    self._note(findings.unknown_type(name, self._schema.types), certain=True)
            elif not owner.are_documents and name not in present:
                self._spend(len(present))
                self._note(findings.unlike_any(path, name, present))

    def _strings(self, node: Node) -> list[str] | None:
        """The values of a string literal, a parameter, or an array of those. None if any is not a string."""
        value: Any = None
        match node:
            case syntax.Literal():
                value = node.value
            case syntax.Parameter(name):
                value = self._params.get(name)
            case syntax.Array(items):
                parts = [None if isinstance(item, syntax.Array) else self._strings(item) for item in items]
                value = [text for part in parts for text in (part if part is not None else [None])]
        values = value if isinstance(value, list) else [value]
        return values if len(values) <= MAX_VALUES_CHECKED and all(isinstance(each, str) for each in values) else None

    def _narrowed(self, condition: Node, scope: Scope) -> Scope:
        """The scope, with `@` narrowed to the types that a `_type` test in the condition allows."""
        names = self._types_allowed(condition)
        return scope if names is None else replace(scope, this=scope.this.of_types(names))

    def _is_type_test(self, node: Node) -> bool:
        return self._types_allowed(node) is not None

    def _types_allowed(self, condition: Node) -> set[str] | None:
        own_type = syntax.Attribute(syntax.This(), "_type")
        match condition:
            case syntax.Comparison("==" | "in" as operator, left, right) if own_type in (left, right):
                names = self._strings(right) if left == own_type else self._strings(left) if operator == "==" else None
                return None if names is None else set(names)
            case syntax.And(operands):
                limits = [names for names in map(self._types_allowed, operands) if names is not None]
                return set.intersection(*limits) if limits else None
            case syntax.Or(operands):
                each = [names for names in map(self._types_allowed, operands) if names is not None]
                return set.union(*each) if len(each) == len(operands) else None
        return None


def _own(base: InferredType) -> str:
    return base.path if base.direct else "@"


def _flattened(inferred: InferredType) -> InferredType:
    return either([inferred.each, replace(inferred, kinds=inferred.kinds - {"array"}, items=None)])


def _shown(node: Node) -> str:
    match node:
        case syntax.Literal(value):
            return shortened(quoted(value))
        case syntax.Parameter(name):
            return f"${shortened(name)}"
        case syntax.Array(items):
            return shortened(f"[{', '.join(map(_shown, items))}]")
    return "…"
