"""vitrine import sanity://PROJECT.DATASET"""

import asyncio
import os
import re
from collections.abc import Callable
from contextlib import aclosing
from functools import partial

import typer

from vitrine.connectors.sanity.mirror import Mirror
from vitrine.database.database import Database
from vitrine.runtime.errors import UserError
from vitrine.settings.config import Settings
from vitrine.sources.importing import Outcome
from vitrine.sources.sanity.client import Client
from vitrine.sources.sanity.source import SanitySettings


def mirror(
    url: str,
    dataset: str,
    settings: Settings,
    *,
    api_url: str | None,
    follow: bool,
    allow_empty: bool,
    allow_shrink: bool,
    report: Callable[[Outcome], None],
) -> None:
    """The token and the API's address are those of the source with the same dataset, if one is configured."""
    target = url.removeprefix("sanity://")
    if not re.fullmatch(r"[a-z0-9-]+\.[a-z0-9_-]+", target):
        raise UserError(f"{url}: write sanity://PROJECT.DATASET, such as sanity://abc123.production")
    token = os.environ.get("SANITY_TOKEN", "").strip()
    configured = (source for source in settings.sources.values() if isinstance(source, SanitySettings))
    if source := next((source for source in configured if source.sanity == target), None):
        token, api_url = source.token or token, api_url or source.api_url
    if not re.fullmatch(r"[!-~]*", token):
        raise UserError("SANITY_TOKEN must be ASCII with no spaces")

    async def run() -> None:
        async with aclosing(Client(target, token, api_url)) as client:
            copy = Mirror(
                client, Database(settings.database), dataset, allow_empty=allow_empty, allow_shrink=allow_shrink
            )
            if follow:
                await copy.follow(report, partial(typer.echo, err=True))
            else:
                report(await copy.copy())

    asyncio.run(run())
