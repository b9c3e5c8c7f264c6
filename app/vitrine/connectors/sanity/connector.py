"""Mirrors a Sanity dataset: one export, and then the listener's mutations.

The listener is opened before the export, so that no write falls between the two. If events are ever lost, the next
round starts again in the same way.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from tempfile import TemporaryFile

import orjson

from vitrine.connectors.connector import Connector
from vitrine.connectors.mirror import Mirror
from vitrine.connectors.sanity.export import download_export
from vitrine.connectors.sanity.listener import Listener
from vitrine.connectors.sanity.sequencing import Sequencer
from vitrine.content.boundary import shown
from vitrine.sources.api_client import Refused
from vitrine.sources.importing import Outcome
from vitrine.sources.sanity.client import Client
from vitrine_groq import Document

ROUND_SECONDS = 0.5  # a round asks Sanity nothing: it only writes what has arrived, and the heartbeat
FIRST_PAUSE_SECONDS = 0.5
MAX_PAUSE_SECONDS = 30


@dataclass
class SanityConnector(Connector):
    """It may be used again after `aclose`. The caller closes the client."""

    client: Client
    on_export: Callable[[Outcome], None]
    follow: bool = False
    allow_empty: bool = False
    allow_shrink: bool = False
    _listener: Listener | None = None
    _sequencer: Sequencer = field(default_factory=lambda: Sequencer({}))
    _news: asyncio.Event = field(default_factory=asyncio.Event)
    _exported_at: float | None = None
    _pause: float = 0

    async def sync(self, mirror: Mirror) -> float | None:
        if not self.follow:
            await self._export(mirror)
            return None
        try:
            if self._listener is None:
                await self._pause_between_exports()
                self._listener = Listener(self.client, self._news.set)
                await self._listener.start()
                await self._export(mirror)
            return await self._apply_mutations(self._listener, mirror)
        except Exception:
            await self.aclose()
            raise

    async def changed(self) -> None:
        await self._news.wait()

    async def aclose(self) -> None:
        if self._listener:
            listener, self._listener = self._listener, None
            await listener.close()

    async def _pause_between_exports(self) -> None:
        """An export counts against the project's quota, so a listener that keeps failing waits longer each time."""
        recent = self._exported_at is not None and time.monotonic() - self._exported_at < 2 * MAX_PAUSE_SECONDS
        self._pause = min(2 * self._pause or FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS) if recent else 0
        await asyncio.sleep(self._pause)

    async def _export(self, mirror: Mirror) -> None:
        """Through a file, so that neither memory nor a database transaction is held during the download."""
        began = time.monotonic()
        with TemporaryFile() as file:
            revisions = await download_export(self.client, file)
            self._exported_at = time.monotonic()
            if not revisions and not self.allow_empty:  # also what a token gets that may read nothing
                raise Refused(
                    "Sanity's export has no documents. A private dataset needs a SANITY_TOKEN with the Viewer role, "
                    "and an empty one needs --allow-empty."
                )
            file.seek(0)
            outcome = await mirror.replace_documents(
                filter(_is_content, map(orjson.loads, file)),
                allow_shrink=self.allow_shrink,
                complete_at=began if self.follow else None,
            )
        self._sequencer = Sequencer(revisions)
        self.allow_shrink = True  # the dataset has been seen to be the right one
        self.on_export(outcome)

    async def _apply_mutations(self, listener: Listener, mirror: Mirror) -> float:
        """Returns the time up to which the mirror is complete. It commits, since the events cannot be read again."""
        self._news.clear()
        failure, heard_until = listener.failure, listener.heard_until()
        for document_id, document in self._sequencer.take(listener.drain()).items():
            mirror.put_document(document_id, document if document and _is_content(document) else None)
        complete_at = min(self._sequencer.complete_until(time.monotonic()), heard_until)
        await mirror.commit(age=(lambda: time.monotonic() - complete_at) if failure else None)
        if failure:
            raise failure
        return complete_at


def _is_content(document: Document) -> bool:
    """No View shows the CMS's secrets, so they are not stored either."""
    return shown({document["_id"]: document}, "raw", document["_id"]) is not None
