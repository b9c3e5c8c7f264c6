"""The interface of a source: where a View reads from. The kinds are in sources/."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from vitrine.content.view import Scope, View
from vitrine.database.database import Revisions
from vitrine.settings.endpoint import EndpointSettings


class Source(Protocol):
    """Made as `Source(settings, limits, database)`, with settings of the class's own `settings_model`."""

    def check(self, endpoint: EndpointSettings) -> None:
        """Raises BadSetting for a setting that this source cannot honour."""

    def open(self, scope: Scope, revisions: Revisions) -> AbstractAsyncContextManager[View]:
        """A View with every write that finished before this call. Raises Unavailable if the backend cannot be read."""

    async def close(self) -> None: ...
