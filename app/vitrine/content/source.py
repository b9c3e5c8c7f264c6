"""The base of every source, which is where a View reads from. The kinds are in sources/."""

from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager
from typing import ClassVar

from pydantic.alias_generators import to_camel

from vitrine.content.view import Scope, View
from vitrine.database.database import Revisions
from vitrine.runtime.errors import BadSetting
from vitrine.settings.endpoint import EndpointSettings


class Source(ABC):
    """Made as `Source(settings, limits, database)`, with settings of the class's own `settings_model`."""

    enforces: ClassVar[frozenset[str]] = frozenset()
    """The fields of Scope that its Views honour. A scope that uses any other is refused, and never ignored."""
    refusal: ClassVar[str] = "this kind of source cannot guarantee {setting}"

    def check(self, endpoint: EndpointSettings) -> None:
        """Raises BadSetting for a setting that this source cannot honour."""
        self._refuse_unenforced(Scope.of(endpoint))

    def open(self, scope: Scope, revisions: Revisions) -> AbstractAsyncContextManager[View]:
        """A View with every write that finished before this call. Raises Unavailable if the backend cannot be read."""
        self._refuse_unenforced(scope)
        return self._open(scope, revisions)

    @abstractmethod
    async def check_names(self, scope: Scope, revisions: Revisions) -> None:
        """Raises EndpointClosed if the scope misspells a type or field of the content as it is now.

        `open` must make the same check, so this only lets a caller find out sooner.
        """

    async def close(self) -> None:  # noqa: B027
        """Releases connections, if it holds any."""

    @abstractmethod
    def _open(self, scope: Scope, revisions: Revisions) -> AbstractAsyncContextManager[View]:
        """`open`, for a scope that uses only what the source `enforces`."""

    def _refuse_unenforced(self, scope: Scope) -> None:
        for name in scope.fields_in_use(besides=self.enforces):
            raise BadSetting(self.refusal.format(setting=to_camel(name)), to_camel(name))
