"""`k == a || k == b` becomes `k in [a, b]`, which is one test or one lookup however long it is."""

from vitrine_groq.syntax import Array, Comparison, Literal, Node, Or, Parameter

FEWEST = 3


def merged(node: Node) -> Node:
    """Use it only on a condition. Inside score(), each alternative earns its own points."""
    if type(node) is not Or:
        return node
    values: dict[Node, list[Node]] = {}
    others = []
    for operand in node.operands:
        match operand:
            case Comparison("==", key, Literal() | Parameter() as value):
                values.setdefault(key, []).append(value)
            case _:
                others.append(operand)
    if all(len(each) < FEWEST for each in values.values()):
        return node
    tests = [Comparison("in", key, Array(tuple(each))) for key, each in values.items()]
    return Or((*tests, *others)) if others or len(tests) > 1 else tests[0]
