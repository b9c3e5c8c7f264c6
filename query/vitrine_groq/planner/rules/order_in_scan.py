"""`*[a] | order(k)` becomes an ordered Scan, which under a limit can walk an index."""

from vitrine_groq.planner.plan import Scan
from vitrine_groq.syntax import Node, Order


def merge(node: Order) -> Node | None:
    scan = node.base
    if type(scan) is not Scan or scan.limit is not None:
        return None
    # Sorting is stable, so an earlier order only breaks the ties of a later one.
    return Scan((*scan.conditions, *node.keys, *scan.order))
