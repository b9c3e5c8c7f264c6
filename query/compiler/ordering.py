"""order(), and its form that keeps only the first few."""

from collections.abc import Callable, Sequence

from query.budget import ARRAY_BYTES, ELEMENT_BYTES, Budget
from query.compiler.arrays import each_element, over_arrays
from query.compiler.dispatch import Compiler, compiles
from query.compiler.frame import Evaluator, Frame, pick
from query.planner.plan import Top
from query.sorting import MOST_AT_ONCE, paced_sort
from query.syntax import Order, SortKey
from query.values import NUMBERS, Value, sort_key

# Sorts the elements of one row's array, and keeps as many as the limit says.
Sorter = Callable[[Frame, list[Value], int | None], list[Value]]


@compiles(Order)
@compiles(Top)
def _order(node: Order | Top, compile: Compiler) -> Evaluator:
    sort, limit = sorter(node.keys, compile), node.limit if type(node) is Top else None

    def ordered(frame: Frame, arrays: list[list[Value]]) -> list[Value]:
        results = []
        for row, array in zip(frame.rows(), arrays, strict=True):
            results.append(sort(row, array, limit))
            frame.run.budget.spend(ARRAY_BYTES + ELEMENT_BYTES * len(results[-1]))
        return results

    return over_arrays(node.base, ordered, compile)


def sorter(keys: Sequence[SortKey], compile: Compiler) -> Sorter:
    (first, descending), *others = [(compile(key.value), key.descending) for key in keys]

    def sort(frame: Frame, items: list[Value], limit: int | None) -> list[Value]:
        if len(items) < 2 or limit == 0:
            return items[:limit]
        budget = frame.run.budget
        mark = budget.built
        leading = _comparable(each_element(frame, [items], first), budget)
        if limit is not None and limit < len(items):
            rows = _contenders(leading, descending, limit, budget)
            items, leading = pick(items, rows), pick(leading, rows)
        # Stable sorts, from the last key to the first.
        order: Sequence[int] = range(len(items))
        for evaluate, reverse in reversed(others):
            column = _comparable(each_element(frame, [items], evaluate), budget)
            order = paced_sort(order, budget, column.__getitem__, reverse=reverse)
        order = paced_sort(order, budget, leading.__getitem__, reverse=descending)
        budget.built = mark
        return list(map(items.__getitem__, budget.paced(order[:limit])))

    return sort


def _comparable(values: list[Value], budget: Budget) -> list[Value]:
    """Keys that Python sorts as GROQ sorts the values."""
    kinds = set(map(type, budget.paced(values)))
    if kinds == {str} or kinds <= NUMBERS:
        return values
    return list(map(sort_key, budget.paced(values)))


def _contenders(keys: list[Value], descending: bool, limit: int, budget: Budget) -> list[int]:
    """The rows whose keys are among the first `limit`, with all that tie with the last of those."""
    best: list[Value] = []
    for batch in budget.batches(keys, max(MOST_AT_ONCE // 8, limit)):
        if len(best) == limit:
            last = best[-1]
            batch = [key for key in batch if key > last] if descending else [key for key in batch if key < last]
        best = paced_sort(best + batch, budget, reverse=descending)[:limit]
    last = best[-1]
    if descending:
        return [row for row, key in enumerate(budget.paced(keys)) if key >= last]
    return [row for row, key in enumerate(budget.paced(keys)) if key <= last]
