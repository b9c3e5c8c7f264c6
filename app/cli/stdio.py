"""vitrine stdio"""

from pathlib import Path

from app.cli.options import Config, EndpointName, File
from app.errors import Problem


def command(file: File = None, endpoint: EndpointName = None, config: Config = None) -> None:
    """Serve one endpoint, or a FILE, to the MCP client that started this process."""
    import asyncio

    if file and endpoint:
        raise Problem("give a FILE or --endpoint, not both")
    asyncio.run(_serve(config, file, endpoint))


async def _serve(config: Path | None, file: Path | None, endpoint: str | None) -> None:
    from logging.config import dictConfig

    from app.access.logs import JSON_LOGS
    from app.cli.setups import find_setup, local_caller, local_grant
    from app.content.files import read_documents
    from app.mcp.service import Refusal, Service
    from app.mcp.stdio import serve_stdio
    from app.visit import visit

    dictConfig(JSON_LOGS)
    if file:
        next(read_documents(file), None)  # a wrong path or format is told now, not by the first call
    async with find_setup(config, file).gateway() as gateway:
        name = (await local_grant(gateway, endpoint, {})).endpoint.name

        async def connect() -> Service:
            try:
                caller = await local_caller(gateway)  # each time, so that a revoked token stops working
            except Problem as problem:
                raise Refusal(401, str(problem)) from None
            return await visit(gateway, caller, name, {}, gateway.database.revisions())

        gateway.audit.start()  # and not the job workers: a desktop is no place for other callers' exports
        await serve_stdio(connect)
