"""The global namespace, less the functions that belong with a namespace of their own."""

import math
from collections.abc import Callable, Iterator

from vitrine_groq.budget import Budget
from vitrine_groq.functions.registry import function
from vitrine_groq.values import NUMBERS, Path, Value, number, to_text

IDENTITY = "anonymous"
_DIGITS_OF_ANY_DOUBLE = 1100


@function("coalesce", (0, None))
def coalesce(*values: Value) -> Value:
    return next((value for value in values if value is not None), None)


@function("count", 1)
def count(value: Value) -> int | None:
    return len(value) if type(value) is list else None


@function("defined", 1)
def defined(value: Value) -> bool:
    return value is not None


@function("length", 1)
def length(value: Value) -> int | None:
    return len(value) if type(value) is str or type(value) is list else None


@function("string", 1)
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


@function("round", (1, 2))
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
    wanted = reference_targets(*targets)
    return bool(wanted) and not wanted.isdisjoint(referenced_ids(this, budget.tick))


def reference_targets(*arguments: Value) -> set[str]:
    """The ids that the arguments of references() name."""
    lists = (argument if type(argument) is list else [argument] for argument in arguments)
    return {item for items in lists for item in items if type(item) is str}


def referenced_ids(value: Value, tick: Callable[[], None]) -> Iterator[str]:
    """Each `_ref` at any depth. Nothing inside a reference counts."""
    pending = [value]
    while pending:
        value = pending.pop()
        if type(value) is list:
            tick()
            pending += value
        elif type(value) is dict:
            if "_ref" not in value:
                tick()
                pending += value.values()
            elif type(value["_ref"]) is str:
                yield value["_ref"]
