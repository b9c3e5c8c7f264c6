"""Every kind of source. Each is imported only where it is configured."""

from app.content.source import Source
from app.database.database import Database
from app.settings import Limits, SourceSettings


def create_source(settings: SourceSettings, limits: Limits, database: Database) -> Source:
    if settings.file:
        from app.content.file_source import FileSource

        return FileSource(settings.file, settings, limits)
    if settings.sanity:
        from app.content.sanity.source import SanitySource

        return SanitySource(settings, limits)
    from app.content.dataset_source import DatasetSource
    from app.content.knowledge.entries import dataset_name

    name = dataset_name(settings.knowledge_base) if settings.knowledge_base else str(settings.dataset)
    return DatasetSource(name, settings, limits, database)
