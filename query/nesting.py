"""The size of a value as it would be written out, which sharing can make far greater than its size in memory."""

from itertools import chain, islice
from math import inf

from query.budget import Budget
from query.values import Value

VALUE_BYTES = 16
_CHUNK = 4096


def weigh(values: list[Value], budget: Budget, limit: float = inf) -> int:
    """About how many bytes the values take. It stops counting once past `limit`."""
    size = 0
    pending = [iter(values)]
    while pending and size <= limit:
        budget.tick()
        level = list(islice(pending[-1], _CHUNK))
        if len(level) < _CHUNK:
            pending.pop()
        objects = [value for value in level if type(value) is dict]
        arrays = [value for value in level if type(value) is list]
        size += VALUE_BYTES * len(level) + sum([len(value) for value in level if type(value) is str])
        if objects or arrays:
            pending.append(chain.from_iterable(chain(arrays, objects, map(dict.values, objects))))
    return size
