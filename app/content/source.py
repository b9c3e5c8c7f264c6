"""What a place that holds content must do."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from app.content.view import Scope, View
from app.database.database import Revisions
from app.endpoints.endpoint import EndpointSettings


class Source(Protocol):
    def check(self, endpoint: EndpointSettings) -> None:
        """Raises BadSetting for a setting that this source cannot honour."""

    def open(self, scope: Scope, revisions: Revisions) -> AbstractAsyncContextManager[View]:
        """A View with every write that finished before this call. Raises Unavailable if the backend cannot be read."""

    async def close(self) -> None: ...
