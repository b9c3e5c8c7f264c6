"""`*[a][0...10]`, `*[a][0]` and `count(*[a]) > 0` need only the first few documents, and order() only its top few."""

from vitrine_groq.planner.plan import Count, Scan, Top
from vitrine_groq.syntax import Comparison, Element, Literal, Map, Node, Order, Slice


def under_slice(node: Slice) -> Node | None:
    if (node.start < 0) != (node.end < 0):
        return None
    base = _limited(node.base, node.start if node.start < 0 else node.end + node.inclusive)
    return None if base is None else Slice(base, node.start, node.end, node.inclusive)


def under_element(node: Element) -> Node | None:
    base = _limited(node.base, node.index + (node.index >= 0))
    return None if base is None else Element(base, node.index)


def under_comparison(node: Comparison) -> Node | None:
    match node:
        case Comparison(operator, Count(Scan(clauses, None)), Literal(bound)) if type(bound) is int and bound >= 0:
            if operator not in ("in", "match"):
                return Comparison(operator, Count(Scan(clauses, bound + 1)), node.right)
    return None


def _limited(array: Node, limit: int) -> Node | None:
    """A negative limit counts from the end."""
    match array:
        case Scan(clauses, None) if limit >= 0 or array.order:
            return Scan(clauses, abs(limit), from_end=limit < 0)
        case Order(base, keys) if limit >= 0:
            return Top(base, keys, limit)
        case Map(base, each):
            inner = _limited(base, limit)
            return None if inner is None else Map(inner, each)
    return None
