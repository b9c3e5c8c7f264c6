"""`math::`. Nulls are passed over; anything else that is not a number makes the result null."""

from functools import reduce
from math import inf
from operator import add

from vitrine_groq.budget import Budget
from vitrine_groq.functions.registry import function
from vitrine_groq.values import NUMBERS, Value, number

_BATCH = 8192


@function("math::sum", 1, needs=("budget",), reads_fields=())
def total(budget: Budget, items: Value) -> Value:
    numbers = _numbers(budget, items)
    return None if numbers is None else number(_sum(budget, numbers))


@function("math::avg", 1, needs=("budget",), reads_fields=())
def average(budget: Budget, items: Value) -> Value:
    numbers = _numbers(budget, items)
    return number(_sum(budget, numbers) / len(numbers)) if numbers else None


@function("math::min", 1, needs=("budget",), reads_fields=())
def least(budget: Budget, items: Value) -> Value:
    numbers = _numbers(budget, items)
    return number(min(budget.paced(numbers, _BATCH))) if numbers else None


@function("math::max", 1, needs=("budget",), reads_fields=())
def greatest(budget: Budget, items: Value) -> Value:
    numbers = _numbers(budget, items)
    return number(max(budget.paced(numbers, _BATCH))) if numbers else None


def _numbers(budget: Budget, items: Value) -> list[float] | None:
    if type(items) is not list:
        return None
    numbers = [item for item in budget.paced(items, _BATCH) if item is not None]
    return numbers if NUMBERS.issuperset(map(type, budget.paced(numbers, _BATCH))) else None


def _sum(budget: Budget, numbers: list[float]) -> float:
    """From the left, in doubles. `sum` compensates for rounding from Python 3.12 on, so its result would vary."""
    try:
        return reduce(add, budget.paced(numbers, _BATCH), 0.0)
    except OverflowError:  # an integer beyond any double
        return inf
