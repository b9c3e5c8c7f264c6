"""`array::unique(*[a].key)` needs only the first document for each value, which the key's index has at hand."""

from query.planner.keys import is_key
from query.planner.plan import Distinct, Scan
from query.syntax import Attribute, Call, Item, Map, Node, This


def first_of_each(node: Call) -> Node | None:
    match node:
        case Call("array::unique", (Map(Scan(clauses, None) as scan, each),)) if clauses == scan.conditions:
            key = _from_this(each)
            if key is not None and is_key(key):
                return Call(node.name, (Map(Scan((*clauses, Distinct(key))), each),))
    return None


def _from_this(path: Node) -> Node | None:
    if type(path) is Attribute:
        base = This() if type(path.base) is Item else _from_this(path.base)
        return None if base is None else Attribute(base, path.name)
    return None
