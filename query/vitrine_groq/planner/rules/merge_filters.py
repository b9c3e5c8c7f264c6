"""`*[a && b][c]` becomes one Scan with the conditions a, b and c."""

from vitrine_groq.planner.plan import Scan
from vitrine_groq.planner.rules import merge_equalities
from vitrine_groq.syntax import And, ArrayCoerce, Everything, Filter, FlatMap, Map, Node, Order, Slice


def start_scan(node: Everything) -> Node:
    return Scan()


def merge(node: Filter) -> Node | None:
    scan = node.base
    if type(scan) is not Scan or scan.limit is not None:
        return None
    return Scan((*scan.conditions, *map(merge_equalities.merged, conjuncts(node.predicate)), *scan.order))


def skip_coercion(node: ArrayCoerce) -> Node | None:
    """`[]` after what is already an array or null would only hide it from other rules."""
    return node.base if type(node.base) in (Scan, Filter, Map, FlatMap, Order, Slice) else None


def conjuncts(condition: Node) -> list[Node]:
    if type(condition) is not And:
        return [condition]
    return [conjunct for operand in condition.operands for conjunct in conjuncts(operand)]
