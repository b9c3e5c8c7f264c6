"""`vitrine import` from a CMS: sanity://PROJECT.DATASET, or the address of one that has a connector."""

import asyncio
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager
from functools import partial
from tempfile import TemporaryDirectory

import typer

from vitrine.cli.addresses import source_at
from vitrine.connectors.sanity.connector import ROUND_SECONDS, SanityConnector
from vitrine.connectors.sync import Observer, Sync
from vitrine.database.database import Database
from vitrine.runtime.errors import Unavailable, UserError, for_operator
from vitrine.settings.config import Settings
from vitrine.settings.sources import source_class
from vitrine.sources.api_client import Refused
from vitrine.sources.importing import Outcome
from vitrine.sources.sanity.client import Client
from vitrine.sources.sanity.source import SanitySettings
from vitrine.sources.stored_documents import read_dataset
from vitrine_groq import Document


class Follower(Observer):
    """Writes to the terminal, and ends the command on a failure that trying again cannot mend."""

    def show(self, text: str, level: int = logging.INFO) -> None:
        typer.echo(text, err=True)

    def synced(self, outcome: Outcome) -> None:
        """Only exports are reported, and not each edit."""

    def failed(self, error: UserError, pause: float) -> None:
        if isinstance(error, Refused) or not isinstance(error, Unavailable):
            raise error
        self.show(f"{for_operator(error)} Catching up.")


@contextmanager
def cms_documents(address: str) -> Iterator[Iterator[Document]]:
    """All that the CMS has now. They go through a temporary mirror, so that a failed sync imports nothing."""
    source = source_at(address)
    connect = partial(source_class(source.kind).connector, source)
    with TemporaryDirectory() as folder:
        database = Database(f"sqlite:///{folder}/mirror.db")
        try:
            asyncio.run(Sync(connect, database, "cms", Follower(address), 0).once(heartbeat=False))
            with database.snapshot() as snapshot:
                yield iter(read_dataset(snapshot, "cms")[1])
        finally:
            database.engine.dispose()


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
            connector = SanityConnector(client, report, follow, allow_empty=allow_empty, allow_shrink=allow_shrink)
            sync = Sync(lambda: connector, Database(settings.database), dataset, Follower(dataset), ROUND_SECONDS)
            await (sync.run() if follow else sync.once(heartbeat=False))

    asyncio.run(run())
