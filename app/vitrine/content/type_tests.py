"""What a GROQ condition says about `_type`, read from its `_type == "x"` and `_type in [...]` tests."""

from collections.abc import Callable

from vitrine_groq import syntax
from vitrine_groq.syntax import Node

OWN_TYPE = syntax.Attribute(syntax.This(), "_type")

Strings = Callable[[Node], list[str] | None]
"""Gives the strings that an expression stands for, or None if they are not known."""


def literal_strings(node: Node) -> list[str] | None:
    """The strings of a string literal, or of an array of them."""
    items = node.items if isinstance(node, syntax.Array) else (node,)
    strings = [item.value for item in items if isinstance(item, syntax.Literal) and isinstance(item.value, str)]
    return strings if len(strings) == len(items) else None


def allowed_types(condition: Node, strings: Strings = literal_strings) -> set[str] | None:
    """The only types for which the condition can be true, or None if it can be true for any."""
    match condition:
        case syntax.And(operands):
            limits = [types for each in operands if (types := allowed_types(each, strings)) is not None]
            return set.intersection(*limits) if limits else None
        case syntax.Or(operands):
            limits = [types for each in operands if (types := allowed_types(each, strings)) is not None]
            return set.union(*limits) if len(limits) == len(operands) else None
        case syntax.Comparison("==" | "in", left, right) if left == OWN_TYPE:
            names = strings(right)
        case syntax.Comparison("==", left, right) if right == OWN_TYPE:
            names = strings(left)
        case _:
            names = None
    return None if names is None else set(names)


def listed_types(condition: Node) -> set[str]:
    """The types that the condition asks for by name. A test under `!`, in a sub-query or after `->` is not counted."""
    if isinstance(condition, syntax.And | syntax.Or):
        return {name for operand in condition.operands for name in listed_types(operand)}
    return allowed_types(condition) or set()
