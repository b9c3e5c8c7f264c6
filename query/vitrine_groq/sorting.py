"""A stable sort that can pause: it calls `Budget.tick` often, however long the list."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from vitrine_groq.budget import Budget

T = TypeVar("T")

# About as many as Python sorts between two ticks.
MOST_AT_ONCE = 8192


def paced_sort(
    items: Sequence[T], budget: Budget, key: Callable[[T], Any] | None = None, *, reverse: bool = False
) -> list[T]:
    """Like `sorted`. A long list is first split into buckets at keys sampled from it."""
    budget.tick()
    if len(items) <= MOST_AT_ONCE:
        return sorted(items, key=key, reverse=reverse)  # type: ignore[type-var,arg-type]
    sample: Sequence[Any] = items[:: max(MOST_AT_ONCE // 8, len(items) // MOST_AT_ONCE)]
    bucket_of = partial(bisect_left, sorted(map(key, sample) if key else sample))
    buckets: list[list[T]] = [[] for _ in range(len(sample) + 1)]
    for batch in budget.batches(items, 1024):
        for item, bucket in zip(batch, map(bucket_of, map(key, batch) if key else batch), strict=True):
            buckets[bucket].append(item)
    result: list[T] = []
    for members in reversed(buckets) if reverse else buckets:
        budget.tick()
        # A bucket is long only where most of its keys are equal, and those sort in one pass.
        result += sorted(members, key=key, reverse=reverse)  # type: ignore[type-var,arg-type]
    return result
