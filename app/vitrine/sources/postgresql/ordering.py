"""Candidates in the order of a key."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from vitrine.sources.postgresql import keys, sql
from vitrine.sources.postgresql.catalog import Group
from vitrine.sources.postgresql.comparisons import Field, operand
from vitrine.sources.postgresql.predicates import Predicate, all_of, negated
from vitrine.sources.postgresql.selection import Selection, Selector, merged, page_sizes
from vitrine_groq.planner.lookups.base import ID
from vitrine_groq.syntax import SortKey

_UNORDERED = b""  # stands for null, arrays and objects, which order() takes as equal and as greater than all else


def in_order(
    selector: Selector, selection: Selection, key: SortKey, expected: int, whole_ties: bool
) -> Iterator[tuple[str, Any]] | None:
    """As `Finder.in_order` describes."""
    reading = selector.reading
    if key.value == ID:
        return ((id, None) for id, _ in selector.entries(selection, expected, descending=key.descending))
    valued: dict[Group, tuple[Field, Predicate]] = {}
    unordered: dict[Group, Predicate] = {}
    for group, predicate in selection.items():
        if not isinstance(field := operand(key.value, group, reading), Field):
            return None
        has_order = field.span(b"", keys.ARRAY)
        if (both := all_of([has_order, predicate])).clauses is not None:
            valued[group] = field, both
        if not field.is_in_all_of(group) and not _needs_order(predicate, field):
            unordered[group] = all_of([negated(has_order), predicate])
    first = _by_value(selector, valued, key.descending, expected)
    last = ((id, _UNORDERED) for id, _ in selector.entries(unordered, expected))
    placed = chain(last, first) if key.descending else chain(first, last)
    return ((id, value if whole_ties or keys.may_be_cut(value) else None) for id, value in placed)


def _needs_order(predicate: Predicate, field: Field) -> bool:
    span = None if field.is_absent else predicate.span_in(field.prefix)
    return span is not None and span[1] <= field.prefix + keys.ARRAY


def _by_value(
    selector: Selector, valued: dict[Group, tuple[Field, Predicate]], descending: bool, expected: int
) -> Iterator[sql.Row]:
    reading = selector.reading
    direction, beyond = ("DESC", "<") if descending else ("", ">")
    last: sql.Row | None = None
    for size in page_sizes(expected) if valued else ():
        parts = []
        for group, (field, predicate) in valued.items():
            rest = ""
            if last:
                id, key = sql.text(reading.dropped_prefix(group) + last[0]), sql.binary(field.prefix + last[1])
                rest = f"AND v.key {beyond}= {key} AND (v.key {beyond} {key} OR d.id > {id})"
            parts.append(f"""
                SELECT {reading.id_column(group)} AS id, substring(v.key FROM {keys.PREFIX_BYTES + 1}) AS value
                {selector.with_values(group, field, predicate)} {rest} ORDER BY v.key {direction}, d.id LIMIT {size}""")
        rows = reading.rows(merged(parts, f"value {direction}, id", size))
        yield from rows
        if len(rows) < size:
            return
        last = rows[-1]
