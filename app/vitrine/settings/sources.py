"""The registry of source kinds, and what the settings of all of them have in common.

A kind is one module: a `Source` class, whose `settings_model` says which keys the kind takes.
"""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, ValidationInfo

from vitrine.runtime.errors import BadSetting
from vitrine.settings.values import Language, LocalPath
from vitrine.settings.yaml_files import Section

# By the key that selects the kind in vitrine.yaml. A module is imported only if its kind is configured.
SOURCE_KINDS = {
    "file": "vitrine.sources.file:FileSource",
    "folder": "vitrine.sources.folder:FolderSource",
    "dataset": "vitrine.sources.dataset:DatasetSource",
    "sanity": "vitrine.sources.sanity.source:SanitySource",
    "wordpress": "vitrine.connectors.wordpress.connector:WordPressSource",
    "ghost": "vitrine.connectors.ghost.connector:GhostSource",
    "directus": "vitrine.connectors.directus.connector:DirectusSource",
    "payload": "vitrine.connectors.payload.connector:PayloadSource",
    "knowledgeBase": "vitrine.sources.knowledge_base:KnowledgeBaseSource",
    "contentful": "vitrine.connectors.contentful:ContentfulSource",
    "strapi": "vitrine.connectors.strapi.connector:StrapiSource",
}

DeclaredSchema = Annotated[
    LocalPath | None,
    Field(alias="schema", description="The output of `sanity schema extract`, or a Studio manifest's schema."),
]
SearchLanguage = Annotated[Language, Field(description="The language of stemming and stop words in ranked search.")]


class SourceSettings(Section):
    kind: ClassVar[str]  # its key in SOURCE_KINDS
    label: ClassVar[str]  # what the console calls the kind
    is_knowledge_base: ClassVar[bool] = False
    is_cms: ClassVar[bool] = False  # served from a mirror, which a connector keeps in sync

    def identity(self) -> dict[str, Any]:
        """The settings that say which content this is, the same on every replica.

        Secrets are left out, since they rotate, and so is the folder of a file, which may differ between replicas.
        """
        fields = type(self).model_fields
        return {name: value.name if isinstance(value, Path) else value for name, value in self if fields[name].repr}


def source_class(kind: str) -> Any:
    return resolve_name(SOURCE_KINDS[kind])


def settings_models() -> list[type[SourceSettings]]:
    """Of every kind. This imports them all."""
    return [source_class(kind).settings_model for kind in SOURCE_KINDS]


def _as_its_kind(data: Any, info: ValidationInfo) -> Any:
    if not isinstance(data, dict):
        return data
    kinds = [kind for kind in SOURCE_KINDS if kind in data]
    model = source_class(kinds[0]).settings_model if len(kinds) == 1 else None
    if model and data.keys() <= set(model.setting_keys()):
        return model.model_validate(data, context=info.context)
    Section.check_keys(data, list(dict.fromkeys(key for each in settings_models() for key in each.setting_keys())))
    if model is None:
        raise ValueError(f"needs exactly one of {', '.join(SOURCE_KINDS)}")
    raise ValueError(BadSetting(f"does not apply to a {model.kind} source", min(data.keys() - model.setting_keys())))


AnySourceSettings = Annotated[SourceSettings, BeforeValidator(_as_its_kind)]
