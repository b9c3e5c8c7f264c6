"""GROQ's values, and how they compare.

A value is plain JSON, a `datetime` in UTC, or a `Path`. Code tests types with `type(value) is`, never `isinstance`,
because Python's `True` is an `int`. A condition holds only where its value `is True`.
"""

import re
from collections.abc import Callable, Hashable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import repeat
from math import inf, isfinite
from typing import Any, TypeAlias

from vitrine_groq.errors import LimitError

Json: TypeAlias = Any
Value: TypeAlias = Any
Document: TypeAlias = dict[str, Any]

MAX_EXACT_INTEGER = 2**53
MAX_PATH_SEGMENTS = 128  # more than an id of Sanity's greatest length can have
NUMBERS = frozenset({int, float})
_MANY_VALUES, _MOST_KEYS = 24, 64
_PATH_CHARACTERS_PER_TICK = 4096


class Path:
    """A pattern for dotted ids: `*` stands for one segment, and `**` for one or more."""

    __slots__ = ("_matched", "_named", "_repeating", "_wildcards", "is_prefix", "pattern", "start")

    def __init__(self, pattern: str) -> None:
        if pattern.count(".") >= MAX_PATH_SEGMENTS:
            raise LimitError(f"A path() may have {MAX_PATH_SEGMENTS} segments.")
        self.pattern = pattern
        self.start = pattern.partition("*")[0]  # of every text that matches
        self.is_prefix = pattern == f"{self.start}**" and self.start[-1:] in ("", ".")  # whether that is enough
        # Each of these numbers is a set of the pattern's segments, with a bit for each.
        places: dict[str, int] = {}
        for place, segment in enumerate(pattern.split("."), start=1):
            places[segment] = places.get(segment, 0) | 1 << place
        self._matched = 1 << place
        self._repeating = places.pop("**", 0)
        self._wildcards = places.pop("*", 0) | self._repeating
        self._named = {segment: bits | self._wildcards for segment, bits in places.items()}
        self._named[""] = places.get("", 0) | self._repeating  # `*` does not stand for an empty segment

    def __repr__(self) -> str:
        return f"Path({self.pattern!r})"

    def matches(self, text: str, tick: Callable[[], None] = lambda: None) -> bool:
        """The Shift-And algorithm: one pass over the text, with the set of segments that a match could have reached."""
        named, wildcards, repeating = self._named, self._wildcards, self._repeating
        reached, start = 1, 0
        while True:
            end = text.find(".", start + _PATH_CHARACTERS_PER_TICK)
            for segment in text[start : None if end < 0 else end].split("."):
                if not (reached := reached << 1 & named.get(segment, wildcards) | reached & repeating):
                    return False
            if end < 0:
                return bool(reached & self._matched)
            start = end + 1
            tick()


def attributes(values: Sequence[Value], name: str) -> list[Value]:
    """The attribute of each value, or null for one that is no object."""
    if len(values) >= _MANY_VALUES:
        # Copying the list brings the objects into the processor's cache many at a time, and not one for each lookup.
        name, values = _as_stored(name, values[:: len(values) // 4]), values[:]
    try:
        return list(map(dict.get, values, repeat(name)))
    except TypeError:
        return [value.get(name) if type(value) is dict else None for value in values]


def _as_stored(name: str, samples: Sequence[Value]) -> str:
    """The objects' own string for the name. Parsers share their keys, and a lookup by that one is twice as fast."""
    for sample in samples:
        if type(sample) is dict and name in sample and len(sample) <= _MOST_KEYS:
            keys: list[str] = list(sample)
            return keys[keys.index(name)]
    return name


def number(value: float) -> int | float | None:
    """The result of a calculation as a double would hold it, with whole numbers as `int` so that they print as such."""
    if -MAX_EXACT_INTEGER <= value <= MAX_EXACT_INTEGER:
        return int(value) if value % 1 == 0 else value
    try:
        return float(value) if isfinite(value) else None
    except OverflowError:
        return None


def rounded(value: Value) -> Value:
    """JSON can hold an integer that a double cannot. It is passed on as written, but compares as the nearest double."""
    if type(value) is not int or -MAX_EXACT_INTEGER <= value <= MAX_EXACT_INTEGER:
        return value
    return number(value) or (inf if value > 0 else -inf)


RANKS: dict[type, int] = {datetime: 1, int: 2, float: 2, str: 3, bool: 4}
"""The types that can be compared. Two values can be if their ranks are the same, and `order()` sorts by rank first."""

_UNORDERED = (5, 0)


def comparable(left: Value, right: Value) -> bool:
    return RANKS.get(type(left), 0) == RANKS.get(type(right))


def equal(left: Value, right: Value) -> bool:
    """Arrays, objects and paths equal nothing, not even themselves."""
    if left is None:
        return right is None
    return RANKS.get(type(left), 0) == RANKS.get(type(right)) and bool(left == right or rounded(left) == rounded(right))


def equality_key(value: Value) -> Hashable:
    """A key that two values share exactly if they are `equal`; None for a value that equals nothing."""
    kind = type(value)
    if kind is bool or value is None:
        return (value,)
    if kind is int and not -MAX_EXACT_INTEGER <= value <= MAX_EXACT_INTEGER:
        value = rounded(value)
    return value if kind in RANKS else None


def sort_key(value: Value) -> tuple[int, Any]:
    rank = RANKS.get(type(value))
    return _UNORDERED if rank is None else (rank, rounded(value))


_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:[0-5]\d)", re.ASCII)


def parse_datetime(text: str) -> datetime | None:
    if not _RFC_3339.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text).astimezone(UTC)
        return in_milliseconds(moment) if moment.microsecond else moment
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
    mantissa, _, exponent = repr(rounded(value) + 0.0).partition("e")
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
