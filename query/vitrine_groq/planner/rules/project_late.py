"""`*[a]{...}[b] | order(k)[0...10]` filters, sorts and slices first, and projects only the rows that are left."""

from itertools import islice

from vitrine_groq import syntax as s
from vitrine_groq.planner.keys import needs_this
from vitrine_groq.planner.plan import Scan
from vitrine_groq.planner.rules import merge_filters, order_in_scan, stop_early

# An entry that moves is evaluated twice and makes the plan longer, so only short ones do.
MOST_NODES = 64


def slice_first(node: s.Slice) -> s.Node | None:
    mapping = node.base
    if type(mapping) is not s.Map:
        return None
    sliced = s.Slice(mapping.base, node.start, node.end, node.inclusive)
    return s.Map(slice_first(sliced) or stop_early.under_slice(sliced) or sliced, mapping.each)


def filter_first(node: s.Filter) -> s.Node | None:
    match node.base:
        case s.Map(Scan() as scan, s.Projection(s.Item(), body) as projection):
            predicate = unprojected(node.predicate, body)
            merged = predicate and merge_filters.merge(s.Filter(scan, predicate))
            return merged and s.Map(merged, projection)
    return None


def order_first(node: s.Order) -> s.Node | None:
    match node.base:
        case s.Map(Scan() as scan, s.Projection(s.Item(), body) as projection):
            values = [unprojected(key.value, body) for key in node.keys]
            keys = tuple([s.SortKey(v, key.descending) for v, key in zip(values, node.keys, strict=True) if v])
            merged = order_in_scan.merge(s.Order(scan, keys)) if len(keys) == len(node.keys) else None
            return merged and s.Map(merged, projection)
    return None


class _Immovable(Exception):
    pass


def unprojected(expression: s.Node, body: s.Object) -> s.Node | None:
    """An expression over the projected object, restated over the document. None where that cannot be done."""

    def restate(node: s.Node) -> s.Node:
        if type(node) is s.Attribute and type(node.base) is s.This:
            return _entry(body, node.name)
        if type(node) is s.This or (type(node) is s.Call and needs_this(node)):
            raise _Immovable
        return s.rebuild(node, restate, unchanged)

    def unchanged(node: s.Node) -> s.Node:
        if any(type(part) is s.Parent for part in s.walk(node)):
            raise _Immovable
        return node

    try:
        return restate(expression) if _is_short(expression) else None
    except _Immovable:
        return None


def _entry(body: s.Object, name: str) -> s.Node:
    sources = [entry for entry in body.entries if type(entry) is not s.Entry or entry.name == name]
    match sources:
        case [*_, s.Entry(_, value)] if _is_short(value) and not any(type(part) is Scan for part in s.walk(value)):
            return value
        case [s.Spread(s.This())]:
            return s.Attribute(s.This(), name)
        case []:
            return s.Literal(None)
    raise _Immovable


def _is_short(expression: s.Node) -> bool:
    return next(islice(s.walk(expression), MOST_NODES, None), None) is None
