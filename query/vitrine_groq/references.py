"""Finds the references in a JSON value."""

from collections.abc import Callable, Iterator
from gc import get_referents
from itertools import islice

from vitrine_groq.budget import Budget
from vitrine_groq.values import Value, attributes

_VALUES_PER_TICK = 256
_MOST_SEARCHED_IDS, _MOST_SEARCHED_LEVELS, _MOST_SEARCHED_VALUES = 3, 32, 65_536  # The search cannot pause.
_DOCUMENTS_SEARCHED_TOGETHER = 8


def referenced_ids(value: Value, tick: Callable[[], None] = lambda: None, parents: set[str] | None = None) -> list[str]:
    """The `_ref` of every reference at any depth, with repeats, in no particular order.

    A reference is an object that has `_ref`. Nothing inside one is searched. `parents`, if given, gains the name of
    each field that was searched, so hiding a field of any other name cannot change the result.
    """
    return list(_references(value, tick, set() if parents is None else parents))


def _references(value: Value, tick: Callable[[], None], parents: set[str]) -> Iterator[str]:
    """The shallowest come first, so that a search for one seldom reads a long body."""
    stack = [iter([value])]
    while stack:
        tick()
        values = list(islice(stack[-1], _VALUES_PER_TICK))
        if len(values) < _VALUES_PER_TICK:
            stack.pop()
        # The loop goes on through what it appends to `values`, so a typical document takes one round.
        for item in islice(values, _VALUES_PER_TICK):
            if type(item) is list:
                if len(item) > _VALUES_PER_TICK:
                    stack.append(iter(item))
                else:
                    values += item
            elif type(item) is not dict:
                continue
            elif "_ref" not in item:
                for name, child in item.items():
                    if type(child) is dict or type(child) is list:
                        parents.add(name)
                        values.append(child)
            elif type(item["_ref"]) is str:
                yield item["_ref"]
        if len(values) > _VALUES_PER_TICK:
            stack.append(islice(values, _VALUES_PER_TICK, None))


def referring(documents: list[Value], ids: set[str], tick: Callable[[], None]) -> list[bool]:
    """Whether each document refers to one of the ids. Most are ruled out by a quicker search for the strings."""

    def may_refer(values: list[Value]) -> bool:
        if len(ids) > _MOST_SEARCHED_IDS:
            return True
        tick()
        for _ in range(_MOST_SEARCHED_LEVELS):
            if not (values := get_referents(*values)):  # all the values that are one level further down
                return False
            if len(values) > _MOST_SEARCHED_VALUES or any(map(values.__contains__, ids)):
                break
        return True

    def refers(document: Value) -> bool:
        return may_refer([document]) and not ids.isdisjoint(_references(document, tick, set()))

    verdicts: list[bool] = []
    for start in range(0, len(documents), _DOCUMENTS_SEARCHED_TOGETHER):
        group = documents[start : start + _DOCUMENTS_SEARCHED_TOGETHER]
        verdicts += map(refers, group) if may_refer(group) else [False] * len(group)
    return verdicts


def every_ref(values: list[Value], budget: Budget) -> Iterator[str]:
    """Unlike `referenced_ids`, this looks inside references too. `->` can follow those, and hiding can uncover them."""
    while values:
        objects = [
            value for value in (values if len(values) < 4096 else budget.paced(values, 4096)) if type(value) is dict
        ]
        yield from (name for name in attributes(objects, "_ref") if type(name) is str)
        values = get_referents(*objects, *[value for value in values if type(value) is list])
