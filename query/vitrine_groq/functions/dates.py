"""`dateTime::`, with `dateTime()` and `now()`."""

from datetime import datetime

from vitrine_groq.functions.registry import function
from vitrine_groq.values import Value, format_datetime, in_milliseconds, parse_datetime


@function("dateTime", 1, opaque=True, reads_fields=())
def date_time(value: Value) -> datetime | None:
    if type(value) is str:
        return parse_datetime(value)
    return value if type(value) is datetime else None


@function("dateTime::now", 0, needs=("now",), opaque=True)
def now(instant: datetime) -> datetime:
    return in_milliseconds(instant)


@function("now", 0, needs=("now",))
def now_as_text(instant: datetime) -> str:
    return format_datetime(now(instant))
