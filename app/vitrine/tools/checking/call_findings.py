"""What an agent is told of a function whose argument can only make it null."""

from collections.abc import Iterator
from datetime import datetime

from vitrine.content.schema.inferred_type import InferredType
from vitrine.settings.spelling import shortened
from vitrine.tools.checking.findings import Finding, joined, kind_of, scalar_in
from vitrine.tools.text import quoted
from vitrine_groq.values import parse_datetime

MAX_TEXT_DEPTH = 3
EXAMPLE_TIME = "2026-03-01T00:00:00Z"

_NEEDS = "dateTime() needs a date, a time and a zone (RFC 3339)"
# For each of Shape's time formats, GROQ that makes RFC 3339 of a value. A missing zone is taken as UTC.
_AS_RFC_3339 = {
    "datetime": "{}",
    "date": '{} + "T00:00:00Z"',
    "no zone": '{} + "Z"',
    "no seconds": '{} + ":00Z"',
    "spaced": 'array::join(string::split({}, " "), "T")',
    "spaced, no zone": 'array::join(string::split({}, " "), "T") + "Z"',
}


def bad_time(text: str) -> Finding | None:
    """For a string that the query gives to dateTime()."""
    if parse_datetime(text):
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
        advice = f"Write `dateTime({quoted(moment.isoformat() + ('' if moment.tzinfo else 'Z'))})`."
    except ValueError:
        advice = f"Write it like `dateTime({quoted(EXAMPLE_TIME)})`."
    return Finding(f"`dateTime({quoted(shortened(text))})` is null, because {_NEEDS}. {advice}")


def bad_time_field(field: InferredType) -> Finding | None:
    """For a field that the query gives to dateTime()."""
    path, shapes = field.path, [shape for shape in field.strings if shape]
    if not field.known or not path or "datetime" in field.kinds or None in field.strings:
        return None
    if not shapes:
        seconds = f'If it counts seconds, write `dateTime("1970-01-01T00:00:00Z") + {path}`.'
        inner = f"Write `dateTime({path + '[0]' if field.items else scalar_in(field)})`."
        advice = seconds if "number" in field.kinds else inner if field.kinds & {"array", "object"} else ""
        return Finding(f"`{path}` is {kind_of(field)}, so `dateTime({path})` is null. {advice}".rstrip())
    unreadable = sum(shape.kinds["string"] - shape.time_formats["datetime"] for shape in shapes)
    if not unreadable:
        return None
    formats = [name for name in _AS_RFC_3339 if any(shape.time_formats[name] for shape in shapes)]
    fault = f"`dateTime({path})` is null for {unreadable} of its values, because {_NEEDS}."
    if formats in ([], ["datetime"]):
        return Finding(f"{fault} Read `{path}` as a string.", only_if_result_is_blank=bool(formats))
    forms = ", ".join(f"dateTime({_AS_RFC_3339[name].format(path)})" for name in formats)
    return Finding(f"{fault} Write `{f'coalesce({forms})' if len(formats) > 1 else forms}`.")


def not_portable_text(value: InferredType) -> Finding | None:
    """For what the query gives to pt::text()."""
    path, inner = value.path, value
    while inner.items and inner.kinds == {"array"}:
        inner = inner.items_with_path()
    if not path or not inner.known or inner.items or inner.built or _has_children(inner):
        return None
    if inner.references:
        advice = f"Follow it first, as in `pt::text({inner.path}->FIELD)`."
    elif text := next(_portable_text_in(inner, MAX_TEXT_DEPTH), None):
        advice = f"Write `pt::text({text})`."
    elif "object" in inner.kinds:
        advice = f"Write `{joined(inner.path, 'value') if 'value' in inner.names() else scalar_in(inner)}`."
    else:
        advice = f"Write `{path}` alone."
    return Finding(f"`{path}` is {kind_of(value)} and not Portable Text, so `pt::text({path})` is null. {advice}")


def _has_children(value: InferredType) -> bool:
    return any(record.is_map or "children" in record.names() for record in value.records)


def _portable_text_in(value: InferredType, depth: int) -> Iterator[str]:
    for name in sorted(value.names()) if depth else ():
        if field := value.field(name):
            field = field.with_path(joined(value.path, name))
            if _has_children(field.each):
                yield field.path
            yield from _portable_text_in(field.items_with_path() if field.items else field, depth - 1)
