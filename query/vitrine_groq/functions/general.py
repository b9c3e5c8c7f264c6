"""The global functions, except those that are declared beside a namespace, such as `geo()` and `lower()`."""

import math
from collections.abc import Sequence

from vitrine_groq.budget import Budget
from vitrine_groq.functions.registry import Argument, function
from vitrine_groq.references import referenced_ids
from vitrine_groq.values import NUMBERS, Path, Value, number, to_text

IDENTITY = "anonymous"
_DIGITS_OF_ANY_DOUBLE = 1100


@function("coalesce", (0, None), batched=True, reads_fields=())
def coalesce(all_rows: range, *arguments: Argument) -> list[Value]:
    """Each argument is evaluated only for the rows that are still null."""
    results: list[Value] = list(arguments[0](all_rows)) if arguments else [None] * len(all_rows)
    rows: Sequence[int] = all_rows
    for argument in arguments[1:]:
        rows = [row for row in rows if results[row] is None]
        for row, value in zip(rows, argument(rows), strict=True):
            results[row] = value
    return results


@function("count", 1, batched=True, reads_fields=())
def count(rows: range, argument: Argument) -> list[Value]:
    return [len(value) if type(value) is list else None for value in argument(rows)]


@function("defined", 1, batched=True, reads_fields=())
def defined(rows: range, argument: Argument) -> list[Value]:
    return [value is not None for value in argument(rows)]


@function("length", 1, batched=True, reads_fields=())
def length(rows: range, argument: Argument) -> list[Value]:
    return [len(value) if type(value) is str or type(value) is list else None for value in argument(rows)]


@function("string", 1, reads_fields=())
def string(value: Value) -> str | None:
    return to_text(value)


@function("path", 1, opaque=True)
def path(value: Value) -> Path | None:
    if type(value) is Path:
        return value
    return Path(value) if type(value) is str else None


@function("identity", 0)
def identity() -> str:
    return IDENTITY


@function("round", (1, 2), reads_fields=())
def round_half_away(value: Value, digits: Value = 0) -> Value:
    """Halves go away from zero, where Python's `round` takes them to the even side."""
    if type(value) not in NUMBERS or type(digits) not in NUMBERS or digits < 0 or digits % 1:
        return None
    if value % 1 == 0 or not math.isfinite(value) or digits > _DIGITS_OF_ANY_DOUBLE:
        return number(value)
    numerator, denominator = abs(value).as_integer_ratio()
    scale = 10 ** int(digits)
    return number(math.copysign((2 * numerator * scale + denominator) // (2 * denominator) / scale, value))


@function("references", (1, None), needs=("budget", "this"))
def references(budget: Budget, this: Value, *targets: Value) -> bool:
    found = set(budget.paced(referenced_ids(this, budget.tick), 4096))
    lists = (target if type(target) is list else [target] for target in targets)
    batches = (batch for items in lists for batch in budget.batches_to_compare(items))
    return bool(found) and any(not found.isdisjoint(reference_targets(batch)) for batch in batches)


def reference_targets(*arguments: Value) -> set[str]:
    """The ids that the arguments of references() name."""
    lists = (argument if type(argument) is list else [argument] for argument in arguments)
    return {item for items in lists for item in items if type(item) is str}
