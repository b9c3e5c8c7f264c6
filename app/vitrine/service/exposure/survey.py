"""Makes a Snapshot, by reading each endpoint through the same Views that its callers get."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import orjson

from vitrine.auth.caller import Caller, digest
from vitrine.content.field_paths import field_paths
from vitrine.content.view import Scope
from vitrine.runtime.errors import UserError
from vitrine.service.exposure.snapshot import Content, EndpointExposure, Snapshot, Token, TokenAccess
from vitrine.service.gateway import Gateway
from vitrine.service.token_holders import STORED_SUFFIX, grants_on, token_holders
from vitrine.service.tool_registry import endpoint_tools
from vitrine.settings.config import OAuthSettings
from vitrine.settings.endpoint import Endpoint
from vitrine.settings.expressions import claims_read_by
from vitrine.settings.sources import SourceSettings
from vitrine_groq import parse, syntax, to_groq

SETTINGS_THAT_EXPOSE_NOTHING = {"syncSeconds", "maxLagSeconds", "inMemory", "language", "schema", "assetsUrl"}


async def survey(gateway: Gateway, endpoints: Sequence[Endpoint], folder: Path) -> Snapshot:
    """`folder` is that of vitrine.yaml."""
    holders, oauth = await token_holders(gateway), gateway.settings.oauth
    trusted = oauth.model_dump(by_alias=True, exclude_defaults=True, exclude={"required_claims"}) if oauth else {}
    return Snapshot.model_construct(
        vitrine_exposure="1",
        oauth={key: _without_credentials(str(value)) for key, value in trusted.items()},
        tokens={
            name: Token(role=each.role, stored=each.created_at is not None, endpoints=tuple(each.endpoints))
            for name, each in holders.items()
        },
        endpoints={
            endpoint.name: await _exposure(gateway, endpoint, holders, folder)
            for endpoint in sorted(endpoints, key=lambda endpoint: endpoint.name)
        },
    )


async def unknown_tokens(gateway: Gateway, snapshot: Snapshot) -> list[str]:
    """The snapshot's stored tokens that this database never had, so that it was made with another one.

    Raises UserError if what one of them is shown depends on its claims, since that cannot be checked here.
    """
    known = {token.name for token in await gateway.callers.stored.all()}
    stored = [name for name, token in snapshot.tokens.items() if token.stored]
    unknown = [name for name in stored if name.removesuffix(STORED_SUFFIX) not in known]
    for endpoint, exposure in snapshot.endpoints.items():
        for name, access in exposure.tokens.items():
            if access.claims and name in unknown:
                raise UserError(
                    f"the endpoint {endpoint} cannot be checked: its filter reads the claims of the token {name}, which"
                    " this database does not have. Use the gateway's database, or put the token in vitrine.yaml"
                )
    return unknown


async def _exposure(gateway: Gateway, endpoint: Endpoint, holders: dict[str, Caller], folder: Path) -> EndpointExposure:
    settings = endpoint.settings
    perspectives = sorted({settings.perspective, *settings.allow_perspectives}) if endpoint.dataset else []
    oauth_claims = _oauth_claims(gateway.settings.oauth, endpoint.name)

    async def shown_by(scope: Scope) -> dict[str, Content]:
        source, shows = gateway.sources[str(endpoint.dataset)], {}
        for perspective in perspectives:
            seen = replace(scope.without_embeddings(), perspective=perspective)
            async with source.open(seen, gateway.database.revisions()) as view:
                found = await field_paths(view)
            shows[perspective] = Content.model_validate(
                {"types": found.by_type, "privateDocuments": found.private_types}
            )
        return shows

    grants, scope = grants_on(endpoint, holders), Scope.of(settings)
    tokens = dict.fromkeys(grants, TokenAccess())
    if settings.groq_filter and claims_read_by(settings.groq_filter):
        by_claims: dict[str, TokenAccess] = {}
        for name, grant in grants.items():
            claims = {claim: _fingerprint(value) for claim, value in sorted(grant.scope.claims.items())}
            if repr(claims) not in by_claims:
                by_claims[repr(claims)] = TokenAccess(claims=claims, shows=await shown_by(grant.scope))
            tokens[name] = by_claims[repr(claims)]
        # An issuer's tokens cannot be listed.
        for_any_claims = replace(scope, groq_filter=to_groq(_for_any_claims(parse(settings.groq_filter))))
        shows = {} if oauth_claims is None else await shown_by(for_any_claims)
    else:
        shows = await shown_by(scope) if endpoint.dataset else {}
    return EndpointExposure.model_construct(
        sources={name: source_location(gateway.settings.sources[name], folder) for name in sorted(settings.sources)},
        perspectives=tuple(perspectives),
        groq_filter=settings.groq_filter and settings.groq_filter.strip(),
        private_ids=tuple(sorted(set(settings.private_ids))),
        assets=settings.assets,
        hidden_fields=_in_order(settings.hidden_fields),
        visible_fields=_in_order(settings.visible_fields),
        link_resolver=settings.link_resolver and settings.link_resolver.strip(),
        tools=tuple(sorted(endpoint_tools(endpoint))),
        saved_queries={name: saved.query.strip() for name, saved in sorted(settings.saved_queries.items())},
        oauth_claims=oauth_claims,
        tokens=tokens,
        shows=shows,
    )


def _for_any_claims(condition: syntax.Node) -> syntax.Node:
    """A condition that is true wherever some claims could make this one true."""
    if isinstance(condition, syntax.And | syntax.Or):
        return type(condition)(tuple(map(_for_any_claims, condition.operands)))
    reads_claims = any(isinstance(node, syntax.Parameter) for node in syntax.walk(condition))
    return syntax.Literal(True) if reads_claims else condition


def _oauth_claims(oauth: OAuthSettings | None, endpoint: str) -> dict[str, tuple[str, ...]] | None:
    if oauth is None or oauth.issuer is None:
        return None
    if oauth.required_claims is None:
        return {}
    return _in_order(oauth.required_claims[endpoint]) if endpoint in oauth.required_claims else None


def source_location(source: SourceSettings, folder: Path) -> str:
    """Such as `dataset shop`, with each other setting that may decide what the source holds."""
    given = source.model_dump(include=set(source.identity()), exclude_defaults=True, by_alias=True)
    place = given.pop(source.kind)
    if isinstance(place, Path):  # without the part that differs from one checkout to the next
        place, folder = place.absolute(), folder.absolute()
        place = place.relative_to(folder).as_posix() if place.is_relative_to(folder) else place
    others = [
        f"{key} {str(value).lower() if isinstance(value, bool) else _fingerprint(value)}"
        for key, value in sorted(given.items())
        if key not in SETTINGS_THAT_EXPOSE_NOTHING
    ]
    return ", ".join([f"{source.kind} {_without_credentials(str(place))}", *others])


def _without_credentials(url: str) -> str:
    return re.sub(r"//[^/]*@", "//", url)


def _fingerprint(value: object) -> str:
    """For a value of vitrine.yaml or a token's claim, which may be private or come from the environment."""
    return digest(orjson.dumps(value, str, option=orjson.OPT_SORT_KEYS).decode())[:16]


def _in_order(lists: Mapping[str, Sequence[str]]) -> dict[str, tuple[str, ...]]:
    return {key: tuple(sorted(set(values))) for key, values in sorted(lists.items())}
