"""The claims that an editor types to try a filter that reads `$claims`. They are never saved."""

import json
from typing import Any

import orjson

from vitrine.console.page import Page
from vitrine.settings.endpoint import Endpoint
from vitrine.settings.expressions import claims_read_by

PREFIX = "claim:"


def json_or_text(text: str) -> Any:
    try:
        value = orjson.loads(text)
        orjson.dumps(value)  # which refuses nesting deep enough to overflow the stack later
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return text
    return value


def claim_fields(page: Page, endpoint: Endpoint | None, before: Endpoint | None = None) -> dict[str, str]:
    """Each claim that either version reads, with what the editor typed or else what their own token has."""
    typed = {name.removeprefix(PREFIX): str(text) for name, text in page.form.items() if name.startswith(PREFIX)}
    filters = [version.settings.groq_filter for version in (endpoint, before) if version]
    names = {str(path[0]) for text in filters if text for path in claims_read_by(text)}
    if endpoint is None:  # a filter that is half typed must not empty the fields
        names.update(typed)
    return {name: typed.get(name, as_typed(page.caller.claims.get(name))) for name in sorted(names)}


def claim_values(typed: dict[str, str]) -> dict[str, Any]:
    return {name: json_or_text(text.strip()) for name, text in typed.items() if text.strip()}


def as_typed(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) and json_or_text(value) == value else json.dumps(value, ensure_ascii=False)
