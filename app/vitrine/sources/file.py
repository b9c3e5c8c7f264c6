"""A source that is one file, loaded again when it changes."""

import asyncio
from pathlib import Path

from pydantic import Field

from vitrine.content.perspectives import Perspectives
from vitrine.database.database import Database, Revisions
from vitrine.runtime.errors import UserError
from vitrine.runtime.file_watching import WatchedFile
from vitrine.settings.config import Limits
from vitrine.settings.sources import DeclaredSchema, SearchLanguage, SourceSettings
from vitrine.settings.values import BaseUrl, LocalPath
from vitrine.sources.files import read_documents
from vitrine.sources.files.sanity_exports import asset_paths, data_file
from vitrine.sources.local import LocalSource


class FileSettings(SourceSettings):
    kind = label = "file"

    file: LocalPath = Field(description="A Sanity, Contentful or WordPress export, NDJSON or JSON, gzipped or not.")
    map: str | None = Field(None, description="A GROQ query that makes documents of the file's records.")
    assets_url: BaseUrl | None = Field(None, description="The prefix of each asset's `url` in an export.")
    public_names: tuple[str, ...] = Field(
        (), description="A WordPress export's custom types, taxonomies, fields and shortcodes that are public."
    )
    declared_schema: DeclaredSchema = None
    language: SearchLanguage = "english"


class FileSource(LocalSource):
    settings_model = FileSettings

    def __init__(self, settings: FileSettings, limits: Limits, database: Database) -> None:
        super().__init__(limits, settings.declared_schema)

        def load(path: Path) -> Perspectives:
            if path.is_dir():  # it is watched as a folder, so changes to a data.ndjson that came later would be missed
                raise UserError(f"{path}: is a folder with no data.ndjson at start-up. For Markdown, use `folder`.")
            documents = read_documents(
                path, mapping=settings.map, assets_url=settings.assets_url, public_names=settings.public_names
            )
            return Perspectives(documents, settings.language)

        file = data_file(settings.file)
        self._file = WatchedFile(file, load, companions=asset_paths(file), wait_for_quiet=True)

    async def up_to_date(self, revisions: Revisions) -> Perspectives | None:
        return self._file.peek()

    async def catch_up(self) -> Perspectives:
        return await asyncio.to_thread(self._file.get)
