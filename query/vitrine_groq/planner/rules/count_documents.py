"""`count(*[a]{...} | order(k))` needs no projection, no order, and often not even the documents."""

from vitrine_groq.planner.plan import Count, Scan
from vitrine_groq.syntax import Call, Map, Node, Order


def count(node: Call) -> Node | None:
    match node:
        case Call("count", (Scan() as scan,)):
            return Count(Scan(scan.conditions, scan.limit))
        case Call("count", (Map(base) | Order(base),)):
            return Call("count", (base,))
    return None
