"""vitrine query"""

import sys
from pathlib import Path
from typing import Annotated

import orjson
import typer

from vitrine.cli.addresses import is_cms_address
from vitrine.cli.options import Config, EndpointName, File
from vitrine.runtime.errors import UserError
from vitrine.settings.perspective import check_perspective
from vitrine_groq import Json


def command(
    groq: Annotated[str, typer.Argument(help="The query.", show_default=False)],
    file: File = None,
    endpoint: EndpointName = None,
    param: Annotated[list[str] | None, typer.Option(metavar="NAME=JSON", help="A $parameter. Repeat it.")] = None,
    perspective: Annotated[str | None, typer.Option(help="published, drafts, raw or a release's id.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Print the plan in place of the result.")] = False,
    config: Config = None,
) -> None:
    """Run a GROQ query on a FILE, or as an endpoint would, and print the result as JSON."""
    params = dict(map(_parameter, param or ()))
    if file and endpoint:
        raise UserError("give a FILE or --endpoint, not both")
    if file and not is_cms_address(file):
        result = _on_file(Path(file), perspective or "published", groq, params, explain)
    else:
        import asyncio

        result = asyncio.run(_through_endpoint(config, file, endpoint, perspective, groq, params, explain))
    text = str(result).encode() if explain else orjson.dumps(result, option=orjson.OPT_INDENT_2)
    sys.stdout.buffer.write(text + b"\n")
    sys.stdout.buffer.flush()  # now, while a failure can still be reported


def _parameter(text: str) -> tuple[str, Json]:
    name, _, value = text.partition("=")
    try:
        return name.removeprefix("$"), orjson.loads(value)
    except orjson.JSONDecodeError:
        raise UserError(f"--param takes NAME=JSON, so text needs quotes: --param '{name}=\"{value}\"'") from None


def _on_file(file: Path, perspective: str, groq: str, params: dict[str, Json], explain: bool) -> Json:
    from vitrine.content.perspectives import Perspectives
    from vitrine.sources.files import read_documents

    try:
        check_perspective(perspective)
    except ValueError as error:
        raise UserError(f"--perspective: {error}") from None
    dataset = Perspectives(read_documents(file)).dataset(perspective)
    return dataset.explain(groq, params) if explain else dataset.query(groq, params)


async def _through_endpoint(
    config: Path | None,
    address: str | None,
    name: str | None,
    perspective: str | None,
    groq: str,
    params: dict[str, Json],
    explain: bool,
) -> Json:
    from vitrine.cli.setups import find_setup, local_grant
    from vitrine.cli.sync import sync_now
    from vitrine.content.local_view import LocalView

    async with find_setup(config, address).gateway() as gateway:
        grant = await local_grant(gateway, name, {"perspective": perspective} if perspective else {})
        if grant.dataset is None:
            raise UserError(f"the endpoint {grant.endpoint.name} has no dataset to query")
        await sync_now(gateway, grant.dataset)
        async with gateway.sources[grant.dataset].open(grant.scope, gateway.database.revisions()) as view:
            if not explain:
                return await view.query(groq, params)
            if not isinstance(view, LocalView):
                raise UserError("a live source plans its own queries, so there is no plan to show")
            return view.explain(groq, params)
