"""What one caller may have of one endpoint, once the URL has narrowed it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from app.access.caller import Caller
from app.content.view import Scope
from app.endpoints import expressions
from app.endpoints.endpoint import MAX_INSTRUCTIONS, Endpoint
from app.errors import Forbidden
from app.mcp.service import InvalidParams

URL_PARAMETERS = ("groqFilter", "tools", "instructions", "mode", "perspective")


@dataclass(slots=True)
class Grant:
    caller: Caller
    endpoint: Endpoint
    parameters: Mapping[str, str]
    scope: Scope
    dataset: str | None
    knowledge_bases: tuple[str, ...]
    instructions: str


def grant(caller: Caller, endpoint: Endpoint, parameters: Mapping[str, str]) -> Grant:
    """Raises Forbidden for a missing claim, and InvalidParams for a bad URL parameter."""
    settings = endpoint.settings
    dataset, knowledge_bases = _sources(endpoint, parameters.get("mode"))
    instructions = parameters.get("instructions", settings.instructions)
    if len(instructions) > MAX_INSTRUCTIONS:
        raise InvalidParams(f"The URL's instructions are longer than {MAX_INSTRUCTIONS:,} characters.")
    scope = Scope(
        perspective=_perspective(endpoint, parameters.get("perspective")),
        groq_filter=settings.groq_filter,
        claims=_claims(caller, settings.groq_filter),
        hidden_fields=settings.hidden_fields,
        link_resolver=settings.link_resolver,
        narrowing=_narrowing(parameters.get("groqFilter"), dataset),
        semantic_search=settings.semantic_search,
    )
    return Grant(caller, endpoint, parameters, scope, dataset, knowledge_bases, instructions)


def _sources(endpoint: Endpoint, mode: str | None) -> tuple[str | None, tuple[str, ...]]:
    if mode is None:
        return endpoint.dataset, endpoint.knowledge_bases
    if mode == "groq" and endpoint.dataset:
        return endpoint.dataset, ()
    if mode == "knowledge_base" and endpoint.knowledge_bases:
        return None, endpoint.knowledge_bases
    raise InvalidParams("The URL's mode must be groq or knowledge_base, and one that this endpoint has a source for.")


def _perspective(endpoint: Endpoint, asked: str | None) -> str:
    allowed = (endpoint.settings.perspective, *endpoint.settings.allow_perspectives)
    if asked is not None and asked not in allowed:
        raise InvalidParams(f"The URL's perspective must be one of: {', '.join(allowed)}.")
    return asked or allowed[0]


def _narrowing(text: str | None, dataset: str | None) -> str | None:
    if text is None:
        return None
    if dataset is None:
        raise InvalidParams("The URL's groqFilter applies to a dataset, and only knowledge bases are served here.")
    try:
        return expressions.check_narrowing(text)
    except ValueError as error:
        raise InvalidParams(f"The URL's groqFilter: {error}") from None


def _claims(caller: Caller, groq_filter: str | None) -> dict[str, Any]:
    """The claims that the filter reads. A missing one would equal every document's missing field."""
    paths = expressions.claims_read_by(groq_filter) if groq_filter else ()
    for path in paths:
        if _claim(caller.claims, path) is None:
            raise Forbidden("This token lacks a claim that the endpoint needs.")
    return {name: value for name, value in caller.claims.items() if any(path[0] == name for path in paths)}


def _claim(value: Any, path: expressions.ClaimPath) -> Any:
    try:
        for step in path:
            value = None if isinstance(value, str) else value[step]
    except (LookupError, TypeError):
        return None
    return value
