"""`string::`"""

from collections.abc import Callable

from vitrine_groq.budget import Budget, text_bytes
from vitrine_groq.functions.registry import ITEM_BYTES, function
from vitrine_groq.text.words import MAX_WORD_LENGTH, chunks
from vitrine_groq.values import Value

_STRING_BYTES, _WIDE_STRING_BYTES = 56, 80  # beside the characters
_PIECES_PER_TICK = 100_000


@function("lower", 1, needs=("budget",), reads_fields=())
@function("string::lower", 1, needs=("budget",), reads_fields=())
def lower(budget: Budget, text: Value) -> str | None:
    if type(text) is not str:
        return None
    return text.lower() if len(text) <= MAX_WORD_LENGTH else _in_chunks(budget, str.lower, text)


@function("upper", 1, needs=("budget",), reads_fields=())
@function("string::upper", 1, needs=("budget",), reads_fields=())
def upper(budget: Budget, text: Value) -> str | None:
    if type(text) is not str:
        return None
    return text.upper() if len(text) <= MAX_WORD_LENGTH else _in_chunks(budget, str.upper, text)


@function("string::split", 2, needs=("budget",))
def split(budget: Budget, text: Value, separator: Value) -> list[str] | None:
    if type(text) is not str or type(separator) is not str:
        return None
    count = text.count(separator) + 1 if separator else len(text)
    budget.spend(text_bytes(text) + count * (ITEM_BYTES + (_STRING_BYTES if text.isascii() else _WIDE_STRING_BYTES)))
    budget.check_length(list, count)
    if not (text and separator):
        return list(budget.paced(text, 8192))
    pieces = text.split(separator, _PIECES_PER_TICK)
    while len(pieces) < count:
        budget.tick()
        pieces += pieces.pop().split(separator, _PIECES_PER_TICK)
    return pieces


@function("string::startsWith", 2, reads_fields=())
def starts_with(text: Value, prefix: Value) -> bool | None:
    return text.startswith(prefix) if type(text) is str and type(prefix) is str else None


def _in_chunks(budget: Budget, change_case: Callable[[str], str], text: str) -> str:
    changed = list(map(change_case, chunks(text, budget)))
    budget.check_length(str, sum(map(len, changed)))  # A letter can become three.
    return "".join(changed)
