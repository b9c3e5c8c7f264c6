"""GROQ's values, and how they compare.

A value is plain JSON, a `datetime` in UTC, or a `Path`. Code tests types with `type(value) is`, never `isinstance`,
because Python's `True` is an `int`. A condition holds only where its value `is True`.
"""

import re
from collections.abc import Callable, Hashable
from datetime import UTC, datetime, timedelta
from math import isfinite
from typing import Any, TypeAlias

Json: TypeAlias = Any
Value: TypeAlias = Any
Document: TypeAlias = dict[str, Any]

MAX_EXACT_INTEGER = 2**53
NUMBERS = frozenset({int, float})


class Path:
    """A pattern for dotted ids: `*` stands for one segment, and `**` for all that follow."""

    __slots__ = ("_open_ended", "_segments", "pattern")

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self._segments = pattern.split(".")
        self._open_ended = "**" in self._segments
        if self._open_ended:
            del self._segments[self._segments.index("**") + 1 :]

    def matches(self, text: str) -> bool:
        parts = text.split(".", len(self._segments) - self._open_ended)
        if len(parts) != len(self._segments):
            return False
        for wanted, part in zip(self._segments, parts, strict=True):
            if wanted != part and wanted != "**" and not (wanted == "*" and part):
                return False
        return True


def number(value: float) -> int | float | None:
    """The result of a calculation as a double would hold it, with whole numbers as `int` so that they print as such."""
    if -MAX_EXACT_INTEGER <= value <= MAX_EXACT_INTEGER:
        return int(value) if value % 1 == 0 else value
    try:
        return float(value) if isfinite(value) else None
    except OverflowError:
        return None


RANKS: dict[type, int] = {datetime: 1, int: 2, float: 2, str: 3, bool: 4}
"""The types that can be compared. Two values can be if their ranks are the same, and `order()` sorts by rank first."""

_UNORDERED = (5, 0)


def comparable(left: Value, right: Value) -> bool:
    return RANKS.get(type(left), 0) == RANKS.get(type(right))


def equal(left: Value, right: Value) -> bool:
    """Arrays, objects and paths equal nothing, not even themselves."""
    if left is None:
        return right is None
    return RANKS.get(type(left), 0) == RANKS.get(type(right)) and bool(left == right)


def equality_key(value: Value) -> Hashable:
    """A key that two values share exactly if they are `equal`; None for a value that equals nothing."""
    kind = type(value)
    if kind is bool or value is None:
        return (value,)
    return value if kind in RANKS else None


def sort_key(value: Value) -> tuple[int, Any]:
    rank = RANKS.get(type(value))
    return _UNORDERED if rank is None else (rank, value)


_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:[0-5]\d)", re.ASCII)


def parse_datetime(text: str) -> datetime | None:
    if not _RFC_3339.fullmatch(text):
        return None
    try:
        return in_milliseconds(datetime.fromisoformat(text).astimezone(UTC))
    except (ValueError, OverflowError):
        return None


def add_seconds(moment: datetime, seconds: float) -> datetime | None:
    try:
        return in_milliseconds(moment + timedelta(seconds=seconds))
    except OverflowError:
        return None


def in_milliseconds(moment: datetime) -> datetime:
    excess = moment.microsecond % 1000
    return moment - timedelta(microseconds=excess) if excess else moment


def format_datetime(moment: datetime) -> str:
    precision = "milliseconds" if moment.microsecond >= 1000 else "seconds"
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")


def format_number(value: float) -> str:
    """As JavaScript prints it: positional from 1e-6 up to 1e21, and an exponent outside."""
    if type(value) is int and abs(value) <= MAX_EXACT_INTEGER:
        return str(value)
    mantissa, _, exponent = repr(float(value) + 0.0).partition("e")
    if not exponent:
        return mantissa.removesuffix(".0")
    power = int(exponent)
    if not -7 < power < 21:
        return f"{mantissa}e{power:+d}"
    sign, digits = "-" * (value < 0), mantissa.lstrip("-").replace(".", "")
    return sign + (digits.ljust(power + 1, "0") if power > 0 else "0." + "0" * (-power - 1) + digits)


def to_text(value: Value) -> str | None:
    """What `string()` gives."""
    kind = type(value)
    if kind is str:
        return str(value)
    if kind is bool:
        return "true" if value else "false"
    if kind in NUMBERS:
        return format_number(value)
    return format_datetime(value) if kind is datetime else None


def to_json(value: Value, tick: Callable[[], None]) -> Json:
    """The value with its datetimes and paths as strings. Only functions marked `opaque` make those."""
    kind = type(value)
    if kind is list:
        tick()
        return [to_json(item, tick) for item in value]
    if kind is dict:
        tick()
        return {name: to_json(item, tick) for name, item in value.items()}
    if kind is datetime:
        return format_datetime(value)
    return value.pattern if kind is Path else value
