"""The size of a value as it would be written out, which sharing can make far greater than its size in memory."""

from gc import get_referents
from math import inf
from operator import length_hint

from vitrine_groq.budget import Budget
from vitrine_groq.values import Path, Value

VALUE_BYTES = 24
_JSON_TYPES = frozenset({dict, list, str, int, float, bool, type(None)})
_CHUNK = 8192
_MOST_CHILDREN = 200_000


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
        length = sum(map(length_hint, level))  # which is 0 for a value that has no length
        if length > _MOST_CHILDREN and len(level) > 1:
            pending += [level[: len(level) // 2], level[len(level) // 2 :]]
            continue
        size += length + value_bytes * len(level)
        # Any other value, such as a Path or a subclass of dict, refers to its class, and so to the whole interpreter.
        if not _JSON_TYPES.issuperset(map(type, level)):
            size += sum([len(value.pattern) for value in level if type(value) is Path])
            level = [value for value in level if type(value) in _JSON_TYPES]
        # This gives the objects' values and the arrays' elements, several times faster than a loop would.
        if size <= limit and (children := get_referents(*level)):
            pending.append(children)
    return size


def longest_key(values: list[Value]) -> int:
    """The length of the longest key of any object, at any depth."""
    longest = 0
    while values := [value for value in values if type(value) is dict or type(value) is list]:
        longest = max([longest, *(len(name) for value in values if type(value) is dict for name in value)])
        values = get_referents(*values)
    return longest
