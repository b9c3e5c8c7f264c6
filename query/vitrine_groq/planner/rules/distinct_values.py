"""`array::unique(*[a].key)` needs only the first document for each value, which the key's index gives."""

from dataclasses import replace

from vitrine_groq import syntax as s
from vitrine_groq.planner.keys import gives_array, is_key
from vitrine_groq.planner.plan import Distinct, Scan, Unique
from vitrine_groq.planner.rules.project_late import unprojected


def first_of_each(node: s.Call) -> s.Node | None:
    values = node.arguments[0] if node.name == "array::unique" else None
    if not isinstance(values, s.Map | s.FlatMap):
        return None
    scan, key = values.base, from_this(values.each)
    if type(scan) is not Scan or scan != Scan(scan.conditions) or key is None or not is_key(key):
        return None
    return Unique(Scan((*scan.clauses, Distinct(key)))) if gives_array(key) == isinstance(values, s.FlatMap) else None


def from_this(each: s.Node) -> s.Node | None:
    """A traversal of a Map's element, restated with that element as `@`."""
    match each:
        case s.Item():
            return s.This()
        case s.Attribute(s.Projection(s.Item(), body), name):
            return unprojected(s.Attribute(s.This(), name), body)
        case s.Attribute() | s.ArrayCoerce() | s.Element() | s.Slice() | s.Filter() | s.Map() | s.FlatMap():
            base = from_this(each.base)
            return base and replace(each, base=base)
    return None
