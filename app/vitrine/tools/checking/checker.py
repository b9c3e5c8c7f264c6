"""Finds the steps of an agent's query that cannot match anything in the schema."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from vitrine.content.schema import Schema
from vitrine.content.schema.inferred_type import (
    SCALARS,
    InferredType,
)
from vitrine.content.schema.query_walk import QueryScope, QueryWalk, flattened
from vitrine.content.view import Params
from vitrine.settings.spelling import nearest, shortened, typo_for
from vitrine.tools.checking import call_findings, findings
from vitrine.tools.checking.findings import Finding, joined
from vitrine.tools.checking.near_values import Locations, Lookup
from vitrine.tools.text import quoted
from vitrine_groq import syntax
from vitrine_groq.syntax import Node

MAX_FINDINGS = 8
MAX_STEPS = 100_000  # each node costs one, and one more for each type or value that it is compared with
MAX_VALUES_CHECKED = 100
OWN_FIELD_LIKENESS = 0.7  # `_rfe` is a typo for `_ref`, even where the target could have any field

_KEY = syntax.Attribute(syntax.This(), "_key")


class _StopChecking(Exception):
    pass


class Checker(QueryWalk):
    def __init__(self, schema: Schema, params: Params, param_classes: Mapping[str, type[Any]]) -> None:
        super().__init__(schema, param_classes)
        self._params = params
        self._found: dict[Finding, None] = {}
        self._steps = 0
        self._locations = Locations()
        self.lookups: list[Lookup] = []  # the values to look for in the content, should the result be empty

    def check(self, query: Node) -> list[Finding]:
        with suppress(_StopChecking, RecursionError):  # the deepest queries overflow the stack here
            self.walk(query)
        return list(self._found)

    def _note(self, finding: Finding, *, certain: bool = False) -> None:
        if self._schema.totals is not None and not certain:
            finding = replace(finding, text=f"Going by a sample, which may miss rare cases: {finding.text}")
        self._found[finding] = None
        if len(self._found) >= MAX_FINDINGS:
            raise _StopChecking

    def _spend(self, steps: int) -> None:
        super()._spend(steps)
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise _StopChecking

    def _field_path(self, base: InferredType, name: str) -> str:
        for record in base.records:
            self._locations.note(record, name)
        return joined(base.path if base.direct else "", name)

    def _on_call(self, node: syntax.Call, arguments: list[InferredType], scope: QueryScope) -> None:
        if scope.has_fallback:
            return
        found: list[Finding | None] = []
        if node.name == "dateTime":
            texts = self._strings(node.arguments[0])
            found = [call_findings.bad_time(text) for text in texts or ()] or [
                call_findings.bad_time_field(arguments[0])
            ]
        elif node.name == "pt::text":
            found = [call_findings.not_portable_text(arguments[0])]
        for finding in filter(None, found):
            self._note(finding, certain=not arguments[0].path)

    def _on_condition(self, condition: InferredType) -> None:
        if condition.known and condition.path and "boolean" not in condition.kinds:
            self._note(findings.not_a_condition(condition))

    def _on_sort_key(self, key: InferredType) -> None:
        if key.known and key.path and not key.kinds & SCALARS:
            self._note(findings.unsortable(key))

    def _on_wrong_kind(self, base: InferredType, operator: str) -> None:
        if operator == "[]":
            self._note(findings.not_an_array(base))
        else:
            self._note(findings.array_as_one(base, operator) if base.items else findings.not_a_reference(base))

    def _on_missing_field(self, base: InferredType, name: str) -> None:
        self._note(self._missing_field(base, name))

    def _missing_field(self, base: InferredType, name: str) -> Finding:
        if "object" not in base.kinds:
            return (findings.field_of_array if base.items else findings.field_of_scalar)(base, name)
        if base.references:
            targets = self._dereference(base)
            meant = name if targets.field(name) else nearest(name, targets.names() | base.names())
            if targets.open and nearest(name, base.names(), OWN_FIELD_LIKENESS):
                meant = None
            if meant and meant not in base.names():
                return findings.field_of_reference(base, name, meant)
        return findings.unknown_field(base, name)

    def _on_comparison(
        self, node: syntax.Comparison, left: InferredType, right: InferredType, scope: QueryScope
    ) -> None:
        operator = node.operator
        if operator == "match":
            ranked = isinstance(node.right, syntax.Call) and node.right.name == "text::query"
            text = flattened(left)
            if left.path and text.known and not ranked and text.kinds == {"object"}:
                self._note(findings.not_text(left))
            return
        if operator == "in":
            if right.known and right.path and not right.items:
                self._note(findings.not_a_list(right))
            right = right.items_with_path()
        mirrored = operator.translate(str.maketrans("<>", "><"))
        for subject, own_node, sign, other, other_node in (
            (left, node.left, operator, right, node.right),
            (right, node.right, mirrored, left, node.left),
        ):
            if subject.path and subject.known and other.known and other.kinds <= SCALARS - subject.kinds:
                self._note(findings.incomparable(subject, other, sign, other.path or _shown(other_node)))
                return
            if operator in ("==", "!=", "in"):
                self._values(subject, other_node, excluded=scope.negated != (operator == "!="))
            if operator in ("==", "in") and own_node == _KEY and scope.this.known and not scope.this.are_documents:
                self._key_values(scope.this, other_node)

    def _key_values(self, items: InferredType, other: Node) -> None:
        """Some arrays have an item's language in its `_key`, and others in a field beside a random `_key`."""
        for value in self._strings(other) or ():
            for record in items.records:
                self._spend(len(record.names()))
                for name in record.names():
                    if (shape := record.field(name)) and value in shape.choices(declared=True):
                        self._note(findings.not_the_key(items, name, value))

    def _values(self, subject: InferredType, other: Node, *, excluded: bool) -> None:
        if subject.type_of:
            self._types(subject.type_of, subject.path, other, excluded)
        elif subject.path and (choices := subject.choices()):
            for value in self._strings(other) or ():
                if value not in choices:
                    self._spend(len(choices))
                    self._note(findings.unlike_any(subject.path, value, choices))
        elif subject.path and not excluded and (locations := self._locations.of(subject.strings)):
            for node in other.items if isinstance(other, syntax.Array) else [other]:
                if isinstance(node, syntax.Literal | syntax.Parameter) and len(self.lookups) < MAX_VALUES_CHECKED:
                    self.lookups.append(Lookup(subject.path, locations, node))

    def _types(self, owner: InferredType, path: str, other: Node, excluded: bool) -> None:
        if not owner.known or owner.built or not owner.records:
            return
        present = [record.name for record in owner.records if record.name]
        for name in self._strings(other) or ():
            if owner.are_documents and name not in self._schema.types:
                self._spend(len(self._schema.types))
                # Excluding a type that does not exist is harmless, unless it is a typo for one that does.
                if not excluded or typo_for(name, self._schema.types):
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


def _shown(node: Node) -> str:
    match node:
        case syntax.Literal(value):
            return shortened(quoted(value))
        case syntax.Parameter(name):
            return f"${shortened(name)}"
        case syntax.Array(items):
            return shortened(f"[{', '.join(map(_shown, items))}]")
    return "…"
