"""Endpoints as they are now, validated the same way whichever store holds them."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from vitrine.database.database import Revisions
from vitrine.runtime.errors import BadSetting, UserError
from vitrine.settings.endpoint import Endpoint, EndpointSettings
from vitrine.settings.endpoint_name import NAME, NAME_RULE
from vitrine.settings.sources import SourceSettings
from vitrine.settings.stores.base import Definition, EndpointStore
from vitrine.settings.yaml_files import YamlFile

DATASET_SETTINGS = {
    *("perspective", "allow_perspectives", "groq_filter", "hidden_fields", "visible_fields"),
    *("private_ids", "assets", "absent_names", "link_resolver", "saved_queries", "exports"),
}


class Endpoints:
    def __init__(
        self, store: EndpointStore, sources: Mapping[str, SourceSettings], check: Callable[[Endpoint], None]
    ) -> None:
        """`check` raises BadSetting for what the sources or the tools cannot honour."""
        self.store = store
        self._sources = sources
        self._check = check
        self._validated: dict[str, tuple[Definition, Endpoint | UserError]] = {}

    async def get(self, name: str, revisions: Revisions) -> Endpoint | None:
        """Raises a UserError, for the operator's eyes only, where the endpoint is broken."""
        definition = await self.store.read(name, revisions)
        if definition is None:
            self._validated.pop(name, None)
            return None
        known, outcome = self._validated.get(name, (None, None))
        if known is not definition and known != definition:
            try:
                outcome = self.validate(name, definition.text, definition.origin, definition.version)
                outcome = replace(outcome, generation=definition.generation)
            except UserError as error:
                outcome = error
            self._validated[name] = definition, outcome
        if isinstance(outcome, UserError):
            raise outcome.with_traceback(None)
        return outcome

    def validate(self, name: str, text: str, origin: str, version: str = "") -> Endpoint:
        """Raises Misconfigured, which names the line and the key."""
        file = YamlFile(text, origin)
        with file.locating():
            if not NAME.fullmatch(name):
                raise BadSetting(NAME_RULE)
            settings = file.read(EndpointSettings)
            endpoint = Endpoint(name, version, settings, *self._dataset_and_knowledge_bases(settings), file)
            self._check(endpoint)
        return endpoint

    async def save(self, name: str, text: str, *, seen: str | None, author: str, origin: str = "") -> None:
        self.validate(name, text, origin or name)
        await self.store.write(name, text, seen=seen, author=author)

    def _dataset_and_knowledge_bases(self, settings: EndpointSettings) -> tuple[str | None, tuple[str, ...]]:
        for name in settings.sources:
            if name not in self._sources:
                raise BadSetting(f"there is no source {name}; there are: {', '.join(self._sources)}", "sources")
        names = dict.fromkeys(settings.sources)
        knowledge_bases = tuple(name for name in names if self._sources[name].is_knowledge_base)
        datasets = [name for name in names if name not in knowledge_bases]
        if len(datasets) > 1:
            raise BadSetting(f"an endpoint has at most one dataset, not {' and '.join(datasets)}", "sources")
        if not datasets:
            for key in settings.model_dump(include=DATASET_SETTINGS, exclude_defaults=True, by_alias=True):
                raise BadSetting("applies to a dataset, and this endpoint has only knowledge bases", key)
        return next(iter(datasets), None), knowledge_bases
