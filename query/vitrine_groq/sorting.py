"""A stable sort that can pause: it calls `Budget.tick` often, however long the list."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, MutableSequence, Sequence
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

from vitrine_groq.budget import Budget

T = TypeVar("T")
S = TypeVar("S", bound=MutableSequence[Any])

# About as many as Python sorts between two ticks.
MOST_AT_ONCE = 8192


def paced_sort(
    items: Sequence[T], budget: Budget, key: Callable[[T], Any] | None = None, *, reverse: bool = False
) -> list[T]:
    """Like `sorted`. A long list is sorted in short runs, which are then merged a range of keys at a time."""
    budget.tick()
    if len(items) <= MOST_AT_ONCE:
        return sorted(items, key=key, reverse=reverse)  # type: ignore[type-var,arg-type]
    return _long_sort(items, budget, key, reverse, list)


def sorted_positions(positions: Sequence[int], budget: Budget, keys: list[Any], *, reverse: bool) -> Sequence[int]:
    """By the key at each. Many are held in arrays, since a query that is stopped would free a list's in one step."""
    if len(positions) <= MOST_AT_ONCE:
        return paced_sort(positions, budget, keys.__getitem__, reverse=reverse)
    return _long_sort(positions, budget, keys.__getitem__, reverse, partial(array, "q"))


def _long_sort(
    items: Sequence[Any],
    budget: Budget,
    key: Callable[[Any], Any] | None,
    reverse: bool,
    pack: Callable[[list[Any]], S],
) -> S:
    # Reversing the items before and after keeps equal ones in their order.
    batches = budget.batches(reversed(items) if reverse else items, MOST_AT_ONCE)
    runs = [pack(sorted(batch, key=key)) for batch in batches]
    result = pack([])
    for part in _merged(runs, budget, key):
        budget.tick()
        result.extend(part)
    if reverse:
        result.reverse()
    for run in budget.paced(runs, 1):
        del run[:]
    return result


def paced_clear(items: list[Any], budget: Budget) -> None:
    """Empties a list. Freeing millions of items in one step would take too long."""
    while len(items) > MOST_AT_ONCE:
        del items[-MOST_AT_ONCE:]
        budget.tick()
    items.clear()


def _merged(runs: list[S], budget: Budget, key: Callable[[Any], Any] | None) -> Iterator[Sequence[Any]]:
    """The items of sorted runs, in order and in short parts."""
    step = max(MOST_AT_ONCE // len(runs), 2)
    sample = [item for run in budget.paced(runs, 1) for item in run[step - 1 :: step]]
    bounds = paced_sort(sample, budget, key)[len(runs) - 1 :: len(runs)]
    starts = [0] * len(runs)
    for bound, _ in groupby(bounds, key):
        below: list[Any] = []
        equal = []
        for place, run in enumerate(runs):
            first = bisect_left(run, bound, starts[place], key=key)
            below += run[starts[place] : first]
            starts[place] = bisect_right(run, bound, first, key=key)
            if first < starts[place]:
                equal.append((run, slice(first, starts[place])))
        yield sorted(below, key=key)
        yield from (run[part] for run, part in equal)  # There may be any number of these, and they need no sorting.
    yield sorted([item for run, start in zip(runs, starts, strict=True) for item in run[start:]], key=key)
