"""Finds what in a query cannot mean what it says, by following it through the View's schema."""

import re

from vitrine.content.schema import Schema
from vitrine.content.view import Params, View
from vitrine.runtime.errors import Unavailable
from vitrine.tools.checking.checker import Checker
from vitrine.tools.checking.evidence import has_column, is_blank, is_vouched_for
from vitrine.tools.checking.findings import Finding
from vitrine.tools.text import encode_within
from vitrine_groq import Json, QueryError, parse
from vitrine_groq.executor.program import WatchedParams

MAX_REMEMBERED_QUERY = 10_000
MAX_REMEMBERED_PARAMS = 32
MAX_REMEMBERED_VALUE_BYTES = 500
MAX_READINGS = 8  # of one query, under different parameters

# The values of the parameters that were read, and the findings, which hold for any values of the others.
Reading = tuple[dict[str, Json], list[Finding]]


async def warnings_for(view: View, query: str, params: Params, result: Json) -> list[str]:
    if is_vouched_for(query, params, result):
        return []
    if not view.is_remote:
        findings = await _findings(await view.schema(), query, params)
    elif is_blank(result) or await has_column(result, query, lambda value: value is None):
        try:
            findings = await _findings(await view.schema(), query, params)
        except (Unavailable, QueryError):
            return ["The query's names could not be checked, because the schema could not be read."]
    else:
        return []
    doubted = any(each.needs_doubt for each in findings) and await has_column(result, query, is_blank)
    return [each.text for each in findings if doubted or not each.needs_doubt]


async def _findings(schema: Schema, query: str, params: Params) -> list[Finding]:
    classes = {name: type(params[name]) for name in re.findall(r"\$(\w+)", query) if name in params}
    readings: list[Reading] = []
    if len(query) <= MAX_REMEMBERED_QUERY and len(classes) <= MAX_REMEMBERED_PARAMS:
        readings = schema.remembered(("findings", query, *classes.items()), readings)
    for read, findings in readings:
        if all(params[name] == value for name, value in read.items()):
            return findings
    watched = WatchedParams(params)
    checker = Checker(schema, watched, classes)
    findings = await schema.study(lambda: checker.check(parse(query, watched, schema.budget.tick)))
    if encode_within(watched.read, MAX_REMEMBERED_VALUE_BYTES):
        readings[:] = [(watched.read, findings), *readings[: MAX_READINGS - 1]]
    return findings
