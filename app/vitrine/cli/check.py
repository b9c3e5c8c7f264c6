"""vitrine check"""

import asyncio
from collections.abc import Awaitable
from typing import TYPE_CHECKING

import typer

from vitrine.cli.options import Config, File
from vitrine.cli.warnings import warn_of_missing_endpoints
from vitrine.runtime.errors import UserError, for_operator
from vitrine_groq import QueryError

if TYPE_CHECKING:
    from vitrine.cli.setups import Setup
    from vitrine.content.view import Scope
    from vitrine.service.gateway import Gateway


def command(file: File = None, config: Config = None) -> None:
    """Validate the settings, every source and every endpoint, and show what each endpoint exposes."""
    from vitrine.cli.setups import find_setup

    if faults := asyncio.run(_check(find_setup(config, file))):
        raise UserError(f"{faults} of the sources and endpoints cannot be served")


async def _check(setup: "Setup") -> int:
    faults = 0
    async with setup.gateway() as gateway:
        for name in gateway.sources:
            faults += await _fails(f"source {name}", _synced_source(gateway, name))
        try:
            names = await gateway.endpoints.store.names()
        except UserError as error:
            raise UserError(f"the endpoints cannot be listed: {for_operator(error)}") from None
        for name in names:
            faults += await _fails(f"endpoint {name}", _endpoint(gateway, name))
    for token in setup.settings.tokens:
        warn_of_missing_endpoints(token.name, token.endpoints, names)
    return faults


async def _fails(subject: str, description: Awaitable[list[str]]) -> bool:
    try:
        typer.echo("\n    ".join([f"ok      {subject}", *await description]))
    except (UserError, QueryError) as error:
        typer.echo(f"BROKEN  {subject}\n    {for_operator(error)}")
        return True
    return False


async def _synced_source(gateway: "Gateway", name: str) -> list[str]:
    """For a CMS, it gives the lag as it was found, and then syncs, which tests the address and the token."""
    from vitrine.cli.sync import sync_now

    if name not in gateway.syncs.sources:
        return await _source(gateway, name)
    source = gateway.syncs.sources[name]
    lag, limit = await source.lag(gateway.database.revisions()), source.settings.max_lag_seconds
    lines = ["lag: never synced before" if lag is None else f"lag: {lag:.1f} s, of at most {limit:g} s"]
    if outcome := await sync_now(gateway, name):
        lines.append(f"synced now: {outcome}")
    return [*await _source(gateway, name), *lines, *(f"left out: {each}" for each in await source.left_out())]


async def _source(gateway: "Gateway", name: str) -> list[str]:
    from vitrine.content.schema import read_declared
    from vitrine.content.view import Scope

    if declared := getattr(gateway.settings.sources[name], "declared_schema", None):
        read_declared(declared)
    return [await _census(gateway, name, Scope("raw"))]


async def _endpoint(gateway: "Gateway", name: str) -> list[str]:
    from vitrine.content.view import Scope
    from vitrine.content.withheld import withheld_notes
    from vitrine.service.name_check import check_names
    from vitrine.service.tool_registry import endpoint_tools
    from vitrine.settings.expressions import claims_read_by

    endpoint = await gateway.endpoints.get(name, gateway.database.revisions())
    if endpoint is None:
        raise UserError("has just been deleted")
    settings = endpoint.settings
    for perspective in (settings.perspective, *settings.allow_perspectives):
        await check_names(
            endpoint, gateway.sources, gateway.database.revisions(), Scope.of(settings, perspective), None
        )
    lines = [f"tools: {', '.join(endpoint_tools(endpoint))}"]
    for source in endpoint.knowledge_bases:
        await _source(gateway, source)  # calls fail unless every source opens
        lines.append(f"knowledge base: {source}")
    lines += [f"hides in {kind}: {', '.join(paths)}" for kind, paths in settings.hidden_fields.items()]
    if settings.groq_filter and (claims := claims_read_by(settings.groq_filter)):
        await _source(gateway, str(endpoint.dataset))
        lines.append(f"shows what suits each token's claims: {', '.join('.'.join(map(str, path)) for path in claims)}")
    elif endpoint.dataset:
        census = await _census(gateway, endpoint.dataset, Scope.of(settings))
        lines.append(f"shows of {endpoint.dataset}, {settings.perspective}: {census}")
    if endpoint.dataset:
        lines += await withheld_notes(
            gateway.sources[endpoint.dataset], Scope.of(settings), gateway.database.revisions()
        )
    return lines


async def _census(gateway: "Gateway", source: str, scope: "Scope") -> str:
    from vitrine.content.withheld import by_type, count_types

    async with gateway.sources[source].open(scope, gateway.database.revisions()) as view:
        return by_type(await count_types(view))
