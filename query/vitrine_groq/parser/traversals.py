"""Builds the tree for steps such as `.a[0]->b`, deciding which apply to an array and which to each element."""

from collections.abc import Sequence
from typing import Any

from vitrine_groq.syntax import ArrayCoerce, Element, Filter, FlatMap, Item, Map, Node, OpenSlice, Projection, Slice

Step = tuple[Any, tuple[Any, ...], int]
"""A node's class, its fields after `base`, and its offset."""

Shape = tuple[bool, bool]
"""Whether a run of steps takes an array, and whether it gives one."""

ARRAY_STEPS = frozenset({Filter, Slice, OpenSlice, ArrayCoerce})


def build_traversal(base: Node, steps: Sequence[Step], *, over_array: bool) -> Node:
    """`over_array` says that the base is known to be an array, as `*` is."""
    shapes = shapes_of([step[0] for step in steps])
    mappings: list[tuple[Any, Node, int]] = []
    for position, (kind, fields, at) in enumerate(steps):
        takes_array, gives_array = shapes[position]
        if over_array and not takes_array:
            mappings.append((FlatMap if gives_array else Map, base, at))
            base = Item(at=at)
        if kind is Projection and takes_array:
            base = Map(base, Projection(Item(at=at), fields[0], at=at), at=at)
        else:
            base = kind(base, *fields, at=at)
        over_array = kind in ARRAY_STEPS
    for mapping, array, at in reversed(mappings):
        base = mapping(array, base, at=at)
    return base


def shapes_of(kinds: Sequence[type[Node]]) -> list[Shape]:
    """The shape of the run from each step to the end."""
    shapes: list[Shape] = []
    takes_array = gives_array = False
    for kind in reversed(kinds):
        if kind in ARRAY_STEPS:
            takes_array, gives_array = True, gives_array or not takes_array
        elif kind is not Projection:  # a projection takes on the shape of what follows it
            takes_array = kind is Element
        shapes.append((takes_array, gives_array))
    shapes.reverse()
    return shapes
