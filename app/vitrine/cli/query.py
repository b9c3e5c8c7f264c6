"""vitrine query"""

import asyncio
import shlex
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, cast

import orjson
import typer

from vitrine.cli.addresses import is_cms_address
from vitrine.cli.options import Config, EndpointName, File, PublicNames, checked_public_names
from vitrine.content.view import Scope, View
from vitrine.runtime.errors import UserError
from vitrine.settings.perspective import check_perspective
from vitrine_groq import Document, Json


def command(
    groq: Annotated[str, typer.Argument(help="The query.", show_default=False)],
    file: File = None,
    endpoint: EndpointName = None,
    param: Annotated[list[str] | None, typer.Option(metavar="NAME=JSON", help="A $parameter. Repeat it.")] = None,
    perspective: Annotated[str | None, typer.Option(help="published, drafts, raw, or releases' ids.")] = None,
    private_ids: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="With a FILE: ids with a dot to show. Repeat it.")
    ] = None,
    all_assets: Annotated[bool, typer.Option("--all-assets", help="With a FILE: show unused assets too.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Print the plan in place of the result.")] = False,
    public_name: PublicNames = None,
    config: Config = None,
) -> None:
    """Run a GROQ query on a FILE, or as an endpoint would, and print the result as JSON. Warnings go to stderr."""
    params = dict(map(_parameter, param or ()))
    if file and endpoint:
        raise UserError("give a FILE or --endpoint, not both")
    if not file and (private_ids or all_assets):
        raise UserError("--private-ids and --all-assets need a FILE; an endpoint has privateIds and assets")
    public_names = checked_public_names(public_name, file)
    scope = _file_scope(perspective, private_ids or [], all_assets) if file else None
    if file and scope and not is_cms_address(file):
        result = _on_file(Path(file), public_names, scope, groq, params, explain)
    else:
        result = asyncio.run(_on_source(config, file, scope, endpoint, perspective, groq, params, explain))
    text = str(result).encode() if explain else orjson.dumps(result, option=orjson.OPT_INDENT_2)
    sys.stdout.buffer.write(text + b"\n")
    sys.stdout.buffer.flush()  # now, while a failure can still be reported


def _parameter(text: str) -> tuple[str, Json]:
    name, _, value = text.partition("=")
    try:
        return name.removeprefix("$"), orjson.loads(value)
    except orjson.JSONDecodeError:
        raise UserError(f"--param takes NAME=JSON, so text needs quotes: --param '{name}=\"{value}\"'") from None


def _file_scope(perspective: str | None, private_ids: list[str], all_assets: bool) -> Scope:
    """What an endpoint with no other settings would show."""
    try:
        check_perspective(perspective := perspective or "published")
    except ValueError as error:
        raise UserError(f"--perspective: {error}") from None
    return Scope(perspective, private_ids=private_ids, assets="all" if all_assets else "referenced")


def _on_file(
    file: Path, public_names: list[str], scope: Scope, groq: str, params: dict[str, Json], explain: bool
) -> Json:
    from vitrine.content.boundary import private_id_condition, restricted
    from vitrine.content.local_view import SUMMARY_SECONDS, LocalView
    from vitrine.content.perspectives import Perspectives
    from vitrine.content.withheld import describe_private, example_pattern, private_documents_query
    from vitrine.sources.files import read_documents

    perspectives = Perspectives(read_documents(file, public_names=public_names))
    whole, scope, now = perspectives.dataset(scope.perspective), perspectives.simplified(scope), datetime.now(UTC)
    dataset = restricted(whole, scope, now, perspectives.private_types)
    if private_id_condition(scope) and (private := cast(list[Document], whole.query(private_documents_query(scope)))):
        example = shlex.quote(example_pattern(private))
        typer.echo(f"{describe_private(private)} To show some, add --private-ids {example} ('*' shows all).", err=True)
    if explain:
        return dataset.explain(groq, params)
    result = dataset.query(groq, params)
    asyncio.run(_print_warnings(LocalView(dataset, scope, now, SUMMARY_SECONDS), groq, params, result))
    return result


async def _print_warnings(view: View, groq: str, params: dict[str, Json], result: Json) -> None:
    """Those that `groq_query` would give an agent, such as a misspelt field."""
    from vitrine.tools.checking import warnings_for

    for warning in await warnings_for(view, groq, params, result):
        typer.echo(f"warning: {warning}", err=True)


async def _on_source(
    config: Path | None,
    address: str | None,
    scope: Scope | None,
    endpoint: str | None,
    perspective: str | None,
    groq: str,
    params: dict[str, Json],
    explain: bool,
) -> Json:
    """A CMS's `address` comes with its `scope`. Without them, the endpoint decides both."""
    from vitrine.cli.setups import find_setup, local_grant
    from vitrine.cli.sync import sync_or_warn
    from vitrine.content.local_view import LocalView

    async with find_setup(config, address).gateway() as gateway:
        source = "content"
        if scope is None:
            grant = await local_grant(gateway, endpoint, {"perspective": perspective} if perspective else {})
            if grant.dataset is None:
                raise UserError(f"the endpoint {grant.endpoint.name} has no dataset to query")
            source, scope = grant.dataset, grant.scope
        await sync_or_warn(gateway, source)
        async with gateway.sources[source].open(scope, gateway.database.revisions()) as view:
            if not explain:
                result = await view.query(groq, params)
                await _print_warnings(view, groq, params, result)
                return result
            if not isinstance(view, LocalView):
                raise UserError("a live source plans its own queries, so there is no plan to show")
            return view.explain(groq, params)
