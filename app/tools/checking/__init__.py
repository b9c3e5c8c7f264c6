"""Finds what in a query cannot mean what it says, by following it through the View's schema."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from app.content.schema import Schema
from app.content.view import Params, View
from app.errors import Unavailable
from app.tools.checking.checker import Checker
from app.tools.checking.findings import Finding
from app.tools.text import encode_within
from query import Json
from query.parser import parse

MAX_REMEMBERED_QUERY = 10_000
MAX_READINGS = 16  # of one query, under different parameters
MAX_ROWS_DOUBTED = 500

Reading = tuple[dict[str, Json], list[Finding]]


async def warnings_for(view: View, query: str, params: Params, result: Json) -> list[str]:
    if not view.is_remote:
        findings = await _findings(await view.schema(), query, params)
    elif _is_blank(result) or _has_column(result, lambda value: value is None):
        try:
            findings = await _findings(await view.schema(), query, params)
        except Unavailable:
            return ["The query's names could not be checked, because the schema could not be read."]
    else:
        return []
    doubted = any(each.needs_doubt for each in findings) and (_is_blank(result) or _has_column(result, _is_blank))
    return [each.text for each in findings if doubted or not each.needs_doubt]


def _is_blank(value: Json) -> bool:
    return value is None or value == [] or (value == 0 and value is not False)


def _has_column(result: Json, lacking: Callable[[Json], bool]) -> bool:
    """Whether the rows, or some field of them at any depth, are lacking throughout."""
    columns: list[list[Any]] = [[result]]
    for column in columns:
        if all(map(lacking, column)):
            return True
        if len(columns) < MAX_ROWS_DOUBTED:
            columns += _inner_columns(column)
    return False


def _inner_columns(column: list[Any]) -> Iterator[list[Any]]:
    items: list[Any] = []
    fields: dict[str, list[Any]] = {}
    for value in column:
        if isinstance(value, list):
            items += value[: MAX_ROWS_DOUBTED - len(items)]
        elif isinstance(value, dict):
            for name, inner in value.items():
                fields.setdefault(name, []).append(inner)
    yield from filter(None, [items, *fields.values()])


class _Noted(Mapping[str, Json]):
    """Parameters that note which of their values were read, since findings hold for any values of the others."""

    def __init__(self, params: Params) -> None:
        self._params = params
        self.read: dict[str, Json] = {}

    def __getitem__(self, name: str) -> Json:
        self.read[name] = self._params[name]
        return self.read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._params

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __len__(self) -> int:
        return len(self._params)


async def _findings(schema: Schema, query: str, params: Params) -> list[Finding]:
    classes = {name: type(value) for name, value in params.items()}
    readings: list[Reading] = []
    if len(query) <= MAX_REMEMBERED_QUERY and len(params) <= MAX_READINGS:
        readings = schema.remembered(("findings", query, *classes.items()), readings)
    for read, findings in readings:
        if all(params[name] == value for name, value in read.items()):
            return findings
    noted = _Noted(params)
    findings = await schema.study(lambda: Checker(schema, noted, classes).check(parse(query, noted)))
    if encode_within(noted.read, MAX_REMEMBERED_QUERY):
        readings[:] = [(noted.read, findings), *readings[: MAX_READINGS - 1]]
    return findings
