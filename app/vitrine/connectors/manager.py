"""Keeps a gateway's CMS sources in sync. It imports the machinery only if there is such a source."""

import asyncio
import logging
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from vitrine.content.source import Source
from vitrine.database.database import Database
from vitrine.runtime.errors import Unavailable
from vitrine.settings.config import Settings

if TYPE_CHECKING:
    from vitrine.connectors.source import CmsSource

log = logging.getLogger(__name__)

RETRY_SECONDS = 5


class SyncManager:
    def __init__(self, settings: Settings, sources: Mapping[str, Source]) -> None:
        self.sources = {name: cast("CmsSource", sources[name]) for name in sources if settings.sources[name].is_cms}
        self._database_url = settings.database
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Syncs in a thread with its own event loop, so that converting a page of entries keeps no call waiting."""
        if self.sources:
            self._loop = asyncio.new_event_loop()
            self._task = self._loop.create_task(self.run(self.sources))
            self._thread = threading.Thread(target=self._run_loop, name="sync", daemon=True)
            self._thread.start()

    async def close(self) -> None:
        if thread := self._thread:
            self._thread = None
            with suppress(RuntimeError):  # the loop has ended already
                self._loop.call_soon_threadsafe(self._task.cancel)
            await asyncio.to_thread(thread.join)

    async def run(self, names: Iterable[str]) -> None:
        """Syncs these sources until it is cancelled. Returns at once if the database's role may not write content."""
        from vitrine.connectors.mirror import drop_abandoned_mirrors, may_write_mirrors
        from vitrine.connectors.sync import Observer

        database = Database(self._database_url)
        try:
            while True:
                try:
                    if not await database.read(may_write_mirrors):
                        log.info("This database role may not write content, so `vitrine sync` must run elsewhere.")
                        return
                    await drop_abandoned_mirrors(database, [source.dataset for source in self.sources.values()])
                    break
                except Unavailable:  # calls and /readyz report it
                    await asyncio.sleep(RETRY_SECONDS)
            async with asyncio.TaskGroup() as group:
                for name in names:
                    group.create_task(self.sources[name].sync(Observer(name), database).run())
        finally:
            await database.close()

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop), suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._task)
