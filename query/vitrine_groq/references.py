"""Finds the references in a JSON value."""

from collections.abc import Callable
from itertools import islice

from vitrine_groq.values import Value

_VALUES_PER_TICK = 256


def referenced_ids(value: Value, tick: Callable[[], None] = lambda: None, parents: set[str] | None = None) -> list[str]:
    """The `_ref` of every reference at any depth, with repeats, in no particular order.

    A reference is an object that has `_ref`. Nothing inside one is searched. `parents`, if given, gains the name of
    each field that was searched, so hiding a field of any other name cannot change the result.
    """
    found = []
    parents = set() if parents is None else parents
    stack = [[value]]
    while stack:
        tick()
        values = stack.pop()
        # The loop goes on through what it appends to `values`, so a typical document takes one round.
        for item in islice(values, _VALUES_PER_TICK):
            if type(item) is list:
                values += item
            elif type(item) is not dict:
                continue
            elif "_ref" not in item:
                for name, child in item.items():
                    if type(child) is dict or type(child) is list:
                        parents.add(name)
                        values.append(child)
            elif type(item["_ref"]) is str:
                found.append(item["_ref"])
        if len(values) > _VALUES_PER_TICK:
            starts = range(_VALUES_PER_TICK, len(values), _VALUES_PER_TICK)
            stack += [values[start : start + _VALUES_PER_TICK] for start in starts]
    return found
