"""A source that is one file, loaded again when it changes."""

import asyncio
from pathlib import Path

from app.content.files import read_documents
from app.content.local import LocalSource
from app.content.perspectives import Perspectives
from app.database.database import Revisions
from app.settings import Limits, SourceSettings
from app.watched import Watched


class FileSource(LocalSource):
    def __init__(self, path: Path, settings: SourceSettings, limits: Limits) -> None:
        super().__init__(settings, limits)

        def load(path: Path) -> Perspectives:
            documents = read_documents(path, mapping=settings.map, assets_url=settings.assets_url)
            return Perspectives(documents, settings.language)

        self._file = Watched(path, load)

    async def held(self, revisions: Revisions) -> Perspectives | None:
        return self._file.peek()

    async def catch_up(self) -> Perspectives:
        return await asyncio.to_thread(self._file.get)
