"""The size of a value as it would be written out, which sharing can make far greater than its size in memory."""

from collections.abc import Iterator
from itertools import chain, islice
from math import inf

from query.budget import Budget
from query.values import Value

VALUE_BYTES = 24
_CHUNK = 4096


def weigh(values: list[Value], budget: Budget, limit: float = inf) -> int:
    """About how many bytes the values take. It stops counting once past `limit`."""
    size = 0
    pending: list[Iterator[Value]] = [iter(values)]
    while pending and size <= limit:
        budget.tick()
        chunk = list(islice(pending[-1], _CHUNK))
        if len(chunk) < _CHUNK:
            pending.pop()
        objects, arrays = [], []
        for value in chunk:
            kind = type(value)
            if kind is str:
                size += len(value)
            elif kind is dict:
                objects.append(value)
            elif kind is list:
                arrays.append(value)
        size += VALUE_BYTES * len(chunk)
        if objects or arrays:
            size += sum(map(len, budget.paced(chain.from_iterable(objects), _CHUNK)))
            pending.append(chain.from_iterable(chain(arrays, map(dict.values, objects))))
    return size
