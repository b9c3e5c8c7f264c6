"""A source that is a knowledge base: a dataset of entries, which `vitrine index` made from a folder."""

from pydantic import Field

from vitrine.database.database import Database
from vitrine.search.knowledge.entries import dataset_name
from vitrine.settings.config import Limits
from vitrine.settings.sources import SearchLanguage, SourceSettings
from vitrine.sources.dataset import DatasetSettings, DatasetSource


class KnowledgeBaseSettings(SourceSettings):
    kind = "knowledgeBase"
    label = "knowledge base"
    is_knowledge_base = True

    knowledge_base: str = Field(description="A knowledge base made by `vitrine index`.")
    language: SearchLanguage = "english"


class KnowledgeBaseSource(DatasetSource):
    settings_model = KnowledgeBaseSettings

    def __init__(self, settings: KnowledgeBaseSettings, limits: Limits, database: Database) -> None:
        stored = DatasetSettings(
            dataset=dataset_name(settings.knowledge_base), inMemory=True, language=settings.language
        )
        super().__init__(stored, limits, database)
