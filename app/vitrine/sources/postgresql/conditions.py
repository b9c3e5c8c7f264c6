"""Turns GROQ conditions into predicates that every document which meets them passes.

This is not a second GROQ. What it does not know becomes UNKNOWN, which lets every document through to the engine.
"""

from collections.abc import Callable, Sequence
from functools import partial

from vitrine.sources.postgresql.catalog import Group
from vitrine.sources.postgresql.comparisons import Id, field_at, holding, operand, referring
from vitrine.sources.postgresql.paths import field_path
from vitrine.sources.postgresql.predicates import ALWAYS, NEVER, UNKNOWN, Predicate, all_of, any_of, negated
from vitrine.sources.postgresql.reading import Reading
from vitrine.sources.postgresql.words import WordMatches
from vitrine_groq import syntax as s
from vitrine_groq.executor.program import Program
from vitrine_groq.functions.general import reference_targets
from vitrine_groq.planner.keys import field_paths, is_plain, needs_this
from vitrine_groq.planner.lookups.base import TYPE
from vitrine_groq.planner.plan import MIRRORED, Given, Once, Scan
from vitrine_groq.values import Path, Value

FindTargets = Callable[[s.Node], list[str] | None]
"""The ids of exactly the View's documents that meet a condition, or None if they are too many."""

MAX_CLAUSES = 12  # joined by AND. Each is a join, and PostgreSQL's memory for planning grows with their square.

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_READS_ELSEWHERE = (s.Dereference, s.Parent, s.Parameter, Given, Once, Scan)


class Translator:
    """A condition is true, false or neither, so each is translated for the `verdict` that is wanted."""

    def __init__(self, reading: Reading, find_targets: FindTargets) -> None:
        self._reading, self._find_targets = reading, find_targets
        # These are by the `id` of a node, and hold the node so that the `id` is not reused.
        self._constants: dict[int, _TypeTest] = {}
        self._joins: dict[tuple[int, bool], tuple[s.Node, tuple[s.Node, bool] | None]] = {}
        self._matches: dict[int, WordMatches] = {}

    def all_true(self, conditions: Sequence[s.Node], group: Group) -> Predicate:
        return self._joined(all_of, conditions, True, group)

    def predicate(self, node: s.Node, verdict: bool, group: Group) -> Predicate:
        self._reading.budget.tick()
        if isinstance(node, s.And | s.Or):
            return self._joined(all_of if verdict == (type(node) is s.And) else any_of, node.operands, verdict, group)
        if type(node) is s.Not:
            return self.predicate(node.operand, not verdict, group)
        if (test := self._type_test(node)).applies_to(group):
            return ALWAYS if test.value_in(group) is verdict else NEVER
        if test.follows_references:
            return self._join(node, verdict, group)
        return self._comparison(node, verdict, group)

    def _joined(
        self, join: Callable[..., Predicate], parts: Sequence[s.Node], verdict: bool, group: Group
    ) -> Predicate:
        """The tests of `_type` go first, since they cost nothing and most often settle it."""
        parts = sorted(parts, key=lambda part: not self._type_test(part).reads_only_type)
        joined = join(map(partial(self.predicate, verdict=verdict, group=group), parts))
        if joined.clauses and len(joined.clauses) > MAX_CLAUSES:
            return Predicate(joined.clauses[:MAX_CLAUSES], is_exact=False)
        return joined

    def _type_test(self, node: s.Node) -> "_TypeTest":
        if id(node) not in self._constants:
            self._constants[id(node)] = _TypeTest(node, self._reading)
        return self._constants[id(node)]

    def _comparison(self, node: s.Node, verdict: bool, group: Group) -> Predicate:
        reading = self._reading

        def either(when_true: Predicate) -> Predicate:
            """For a test that is always true or false."""
            return when_true if verdict else negated(when_true)

        match node:
            case s.Comparison("match"):
                if id(node) not in self._matches:
                    self._matches[id(node)] = WordMatches(node, reading)
                return either(self._matches[id(node)].predicate(group))
            case s.Comparison("in", s.Literal(value), array):
                return holding(array, [value], verdict, group, reading)
            case s.Comparison(operator, s.Literal() as value, key) if type(key) is not s.Literal:
                return self._comparison(s.Comparison(MIRRORED[operator], key, value), verdict, group)
            case s.Comparison(operator, key, s.Literal(value)):
                return self._compared(key, operator, value, verdict, group)
            case s.InRange(key, s.Literal(start), s.Literal(end), inclusive) if verdict:
                bounds = (">=", start), ("<=" if inclusive else "<", end)
                return all_of([self._compared(key, operator, value, True, group) for operator, value in bounds])
            case s.Call("defined", (key,)) if found := operand(key, group, reading):
                return either(found.defined())
            case s.Call("string::startsWith", (key, s.Literal(str(letters)))) if found := operand(key, group, reading):
                return all_of([found.compared(">=", ""), either(found.starting_with(letters))])
            case s.Call("array::intersects", (s.Literal(list(wanted)), array) | (array, s.Literal(list(wanted)))):
                return holding(array, wanted, verdict, group, reading)
            case s.Call("references", arguments) if all(type(each) is s.Literal for each in arguments):
                targets = reference_targets(*[each.value for each in arguments if type(each) is s.Literal])
                return either(referring(list(targets), group, reading))
            case s.Attribute() if found := operand(node, group, reading):
                return found.one_of([verdict])
        return UNKNOWN

    def _compared(self, key: s.Node, operator: str, value: Value, verdict: bool, group: Group) -> Predicate:
        if (found := operand(key, group, self._reading)) is None:
            return UNKNOWN
        if operator in _OPPOSITE:
            return found.compared(operator if verdict else _OPPOSITE[operator], value)
        if operator == "in" and type(value) is Path:
            if isinstance(found, Id):
                return found.in_path(value) if verdict else negated(found.in_path(value))
            return found.starting_with(value.pattern.partition("*")[0] if verdict else "").exact_if(False)
        if operator == "in" and type(value) is not list:
            return NEVER
        if value is None and verdict == (operator == "!="):
            return found.defined()
        equal = found.one_of(value if operator == "in" else [value])
        return equal if verdict == (operator != "!=") else negated(equal)

    def _join(self, node: s.Node, verdict: bool, group: Group) -> Predicate:
        if (id(node), verdict) not in self._joins:
            self._joins[id(node), verdict] = node, self._on_ids(node, verdict)
        join = self._joins[id(node), verdict][1]
        return UNKNOWN if join is None else self.predicate(*join, group)

    def _on_ids(self, node: s.Node, verdict: bool) -> tuple[s.Node, bool] | None:
        """Finds the targets of `author->name == x` first, and gives `author._ref in ids` with its verdict."""
        match node:
            case s.Comparison("in", s.Literal(value), s.Map(array, each)) if value is not None:
                if (split := _split(each, s.Item)) is None:
                    return None
                ids = self._find_targets(s.Comparison("==", split[1], node.left))
                references = s.Map(array, s.Attribute(split[0], "_ref"))
                return None if ids is None else (s.Call("array::intersects", (references, s.Literal(ids))), verdict)
        if (split := _split(node, s.This)) is None:
            return None
        reference, on_target = split
        # A broken or hidden reference gives null. If that has the verdict, the targets that lack it are found instead.
        without_target = self._reading.evaluate(on_target, [None])[0] is verdict
        if without_target and not _is_never_null(on_target):
            return None
        ids = self._find_targets(on_target if verdict != without_target else s.Not(on_target))
        if ids is None:
            return None
        return s.Comparison("in", s.Attribute(reference, "_ref"), s.Literal(ids)), not without_target


class _TypeTest:
    """The engine evaluates a condition once for a group, if all that it reads is `_type` or is absent there."""

    def __init__(self, node: s.Node, reading: Reading) -> None:
        self._node, self._reading = node, reading
        parts = list(s.walk(node))
        self.follows_references = any(type(part) is s.Dereference for part in parts)
        reads_elsewhere = any(
            type(part) in _READS_ELSEWHERE or (type(part) is s.Call and part.name == "references") for part in parts
        )
        self._paths = [()] if reads_elsewhere or not is_plain(node) else field_paths(node)
        self._paths = [path for path in self._paths if path != ("_type",)]
        self.reads_only_type = not self._paths
        self._program: Program | None = None

    def applies_to(self, group: Group) -> bool:
        fields = (field_at("value", path, group, self._reading) if path else None for path in self._paths)
        return all(field is not None and field.is_absent for field in fields)

    def value_in(self, group: Group) -> Value:
        match self._node:
            case s.Comparison("==", key, s.Literal(str(name))) if key == TYPE:  # Nearly every query has this one.
                return name == group.name.type
        self._program = self._program or Program(self._node, self._reading.budget)
        return self._reading.evaluate(self._program, [{"_type": group.name.type}])[0]


def _split(node: s.Node, start: type[s.Node]) -> tuple[s.Node, s.Node] | None:
    """For an expression that reads only through one reference: its path, and the same expression of the target."""
    parts = list(s.walk(node))
    first = [part for part in parts if type(part) is s.Dereference and field_path(part.base, start) is not None]
    starts = [part for part in parts if type(part) in (s.This, start)]
    opens_scope = any(type(part) in (*s.SCOPED_FIELDS, *_READS_ELSEWHERE[1:]) for part in parts)
    reads_document = any(type(part) is s.Call and part.name != "text::query" and needs_this(part) for part in parts)
    if len(first) != 1 or len(starts) != 1 or opens_scope or reads_document:
        return None

    def from_target(part: s.Node) -> s.Node:
        return s.This() if part is first[0] else s.rebuild(part, from_target)

    on_target = from_target(node)
    return (first[0].base, on_target) if is_plain(on_target) else None


def _is_never_null(node: s.Node) -> bool:
    return (type(node) is s.Comparison and node.operator in ("==", "!=", "match")) or (
        type(node) is s.Call and node.name == "defined"
    )
