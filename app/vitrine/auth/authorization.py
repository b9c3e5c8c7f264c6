"""Works out what a caller may see through an endpoint, from its settings, the token's claims and the URL."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from vitrine.auth.caller import Caller
from vitrine.content.view import Scope
from vitrine.database.revisions import Revisions
from vitrine.mcp.service import InvalidParams
from vitrine.runtime.errors import Forbidden
from vitrine.settings import expressions
from vitrine.settings.endpoint import MAX_INSTRUCTIONS, Endpoint

URL_PARAMETERS = ("groqFilter", "tools", "instructions", "mode", "perspective")


@dataclass(slots=True)
class EndpointRequest:
    """A request for one endpoint, from HTTP, stdio, the console or a job."""

    endpoint: str
    authenticate: Callable[[Revisions], Awaitable[Caller]]
    read_parameters: Callable[[], Mapping[str, str]] = dict
    """Gives the URL's parameters. It is called after `authenticate`, so a stranger is only ever told to sign in."""

    @classmethod
    def by(cls, caller: Caller, endpoint: str, parameters: Mapping[str, str]) -> "EndpointRequest":
        """For a caller who is already authenticated."""

        async def authenticate(_: Revisions) -> Caller:
            return caller

        return cls(endpoint, authenticate, lambda: parameters)


@dataclass(slots=True)
class Grant:
    """What one caller may see through one endpoint, in one request."""

    caller: Caller
    endpoint: Endpoint
    parameters: Mapping[str, str]
    scope: Scope
    dataset: str | None
    knowledge_bases: tuple[str, ...]
    instructions: str

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.dataset, *self.knowledge_bases) if self.dataset else self.knowledge_bases

    def scope_of(self, source: str) -> Scope:
        """The endpoint's restrictions apply to its dataset, and not to its knowledge bases."""
        if source == self.dataset:
            return self.scope
        return Scope("raw", semantic_search=self.scope.semantic_search, language=self.scope.language)


def authorize(
    caller: Caller, endpoint: Endpoint, parameters: Mapping[str, str], tick: Callable[[], None] = lambda: None
) -> Grant:
    """Raises Forbidden for a missing claim, and InvalidParams for a bad URL parameter.

    `tick` is called now and then while the URL's filter is parsed.
    """
    settings = endpoint.settings
    dataset, knowledge_bases = _sources(endpoint, parameters.get("mode"))
    instructions = parameters.get("instructions", settings.instructions)
    if len(instructions) > MAX_INSTRUCTIONS:
        raise InvalidParams(f"The URL's instructions are longer than {MAX_INSTRUCTIONS:,} characters.")
    perspective = _perspective(endpoint, parameters.get("perspective"))
    claims, narrowing = _claims(caller, settings.groq_filter), _narrowing(parameters.get("groqFilter"), dataset, tick)
    is_own = claims or narrowing is not None
    scope = Scope.of(settings, perspective, claims, narrowing) if is_own else _shared_scope(endpoint, perspective)
    return Grant(caller, endpoint, parameters, scope, dataset, knowledge_bases, instructions)


@lru_cache(1024)
def _shared_scope(endpoint: Endpoint, perspective: str) -> Scope:
    """The same for every caller who brings no claims and no filter, which is most of them."""
    return Scope.of(endpoint.settings, perspective)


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


def _narrowing(text: str | None, dataset: str | None, tick: Callable[[], None]) -> str | None:
    if text is None:
        return None
    if dataset is None:
        raise InvalidParams("The URL's groqFilter applies to a dataset, and only knowledge bases are served here.")
    try:
        return expressions.check_narrowing(text, tick)
    except ValueError as error:
        raise InvalidParams(f"The URL's groqFilter: {error}") from None


def _claims(caller: Caller, groq_filter: str | None) -> dict[str, Any]:
    """The claims that the filter reads. A missing one is refused: as null, it would match any missing field."""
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
