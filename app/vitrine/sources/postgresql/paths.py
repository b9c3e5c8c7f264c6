"""The paths in documents that GROQ expressions read."""

from vitrine.sources.postgresql.catalog import Path
from vitrine_groq import syntax as s


def field_path(node: s.Node, start: type[s.Node] = s.This) -> tuple[str, ...] | None:
    """For `a.b.c`. The path of `@` is empty."""
    if type(node) is s.Attribute:
        base = field_path(node.base, start)
        return None if base is None else (*base, node.name)
    return () if type(node) is start else None


def element_path(node: s.Node) -> Path | None:
    """The path of the elements of `a`, `a[]` or `a[].b`. The array itself is at the part before its None."""
    base, each = (node.base, field_path(node.each, s.Item)) if type(node) is s.Map else (node, ())
    array = field_path(base.base if type(base) is s.ArrayCoerce else base)
    return (*array, None, *each) if array and each is not None else None


def nested_path(node: s.Node, start: type[s.Node] = s.This) -> tuple[Path, bool] | None:
    """The path of the values that an expression such as `a[].b[].c` gives, and whether it gives an array of them."""
    if (path := field_path(node, start)) is not None:
        return path, False
    if type(node) is s.ArrayCoerce:
        array = field_path(node.base, start)
        return None if array is None else ((*array, None), True)
    if isinstance(node, s.Map | s.FlatMap):
        array = field_path(node.base.base if type(node.base) is s.ArrayCoerce else node.base, start)
        each = nested_path(node.each, s.Item)
        if array is not None and each is not None and each[1] == (type(node) is s.FlatMap):
            return (*array, None, *each[0]), True
    return None
