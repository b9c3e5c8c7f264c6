"""The size of a value as it would be written out, which sharing can make far greater than its size in memory."""

from gc import get_referents
from math import inf

from vitrine_groq.budget import Budget
from vitrine_groq.values import Value

VALUE_BYTES = 24
_CHUNK = 8192
_MOST_CHILDREN = 200_000
_SIZED = frozenset({str, list, dict})


def weigh(values: list[Value], budget: Budget, limit: float = inf, value_bytes: int = VALUE_BYTES) -> int:
    """The lengths of all strings, arrays and objects at any depth, plus `value_bytes` for each value with its key.

    It stops once past `limit`.
    """
    size = 0
    pending = [values]
    while pending and size <= limit:
        budget.tick()
        level = pending.pop()
        if len(level) > _CHUNK:
            pending += [level[start : start + _CHUNK] for start in range(0, len(level), _CHUNK)]
            continue
        filled = list(filter(None, level))
        try:
            length = sum(map(len, filled))
        except TypeError:
            filled = [value for value in filled if type(value) in _SIZED]
            length = sum(map(len, filled))
        if length > _MOST_CHILDREN and len(level) > 1:
            pending += [level[: len(level) // 2], level[len(level) // 2 :]]
            continue
        size += length + value_bytes * len(level)
        # This gives the objects' values and the arrays' elements, several times faster than a loop would.
        if size <= limit and (children := get_referents(*filled)):
            pending.append(children)
    return size


def longest_key(values: list[Value]) -> int:
    """The length of the longest key of any object, at any depth."""
    longest = 0
    while values := [value for value in values if type(value) is dict or type(value) is list]:
        longest = max([longest, *(len(name) for value in values if type(value) is dict for name in value)])
        values = get_referents(*values)
    return longest
