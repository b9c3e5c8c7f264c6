"""`string::`"""

from vitrine_groq.budget import Budget
from vitrine_groq.functions.registry import ITEM_BYTES, function
from vitrine_groq.values import Value

_STRING_BYTES = 56
_FREE_LENGTH = 256  # a copy this short costs no more than the row that holds it, which is charged for


@function("lower", 1, needs=("budget",), reads_fields=())
@function("string::lower", 1, needs=("budget",), reads_fields=())
def lower(budget: Budget, text: Value) -> str | None:
    if type(text) is not str:
        return None
    if len(text) > _FREE_LENGTH:
        budget.spend(len(text))
    return text.lower()


@function("upper", 1, needs=("budget",), reads_fields=())
@function("string::upper", 1, needs=("budget",), reads_fields=())
def upper(budget: Budget, text: Value) -> str | None:
    if type(text) is not str:
        return None
    if len(text) > _FREE_LENGTH:
        budget.spend(len(text))
    return text.upper()


@function("string::split", 2, needs=("budget",))
def split(budget: Budget, text: Value, separator: Value) -> list[str] | None:
    if type(text) is not str or type(separator) is not str:
        return None
    pieces = text.count(separator) + 1
    budget.spend(len(text) + pieces * (ITEM_BYTES + _STRING_BYTES))
    return text.split(separator) if text and separator else list(text)


@function("string::startsWith", 2, reads_fields=())
def starts_with(text: Value, prefix: Value) -> bool | None:
    return text.startswith(prefix) if type(text) is str and type(prefix) is str else None
