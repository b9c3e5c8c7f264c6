"""`array::unique(*[a].key)` needs only the first document for each value, which the key's index gives."""

from dataclasses import replace

from vitrine_groq.planner.keys import is_key
from vitrine_groq.planner.plan import Distinct, Scan
from vitrine_groq.syntax import ArrayCoerce, Attribute, Call, FlatMap, Item, Map, Node, This


def first_of_each(node: Call) -> Node | None:
    values = node.arguments[0] if node.name == "array::unique" else None
    if not isinstance(values, Map | FlatMap) or isinstance(values, FlatMap) != (type(values.each) is ArrayCoerce):
        return None
    scan, key = values.base, from_this(values.each)
    if type(scan) is not Scan or scan != Scan(scan.conditions) or key is None or not is_key(key):
        return None
    return Call(node.name, (replace(values, base=Scan((*scan.clauses, Distinct(key)))),))


def from_this(path: Node) -> Node | None:
    if type(path) is Item:
        return This()
    if type(path) is Attribute or type(path) is ArrayCoerce:
        base = from_this(path.base)
        return base and replace(path, base=base)
    return None
