"""The interface of a connector, and the settings that all CMS sources share.

A CMS with a feed of changes implements `Connector`. One that can only list its entries implements `ListingConnector`.
"""

import asyncio
from abc import ABC, abstractmethod
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from vitrine.connectors.mirror import Mirror
from vitrine.runtime.errors import BadSetting
from vitrine.settings.sources import SearchLanguage, SourceSettings
from vitrine.settings.values import BaseUrl, ChosenSecret, Secret


def _without_password(url: str) -> str:
    if "@" in urlsplit(url).netloc:
        raise ValueError("must not hold a user or password; give those as the token")
    return url


CmsUrl = Annotated[BaseUrl, AfterValidator(_without_password)]


class CmsSettings(SourceSettings):
    """A subclass adds the key that selects its kind, such as `strapi: CmsUrl`."""

    is_cms = True

    token: Secret | None = Field(None, repr=False, description="A token of the CMS, as the CMS shows it.")
    sync_seconds: PositiveFloat = Field(15, description="How often to ask the CMS what changed.")
    max_lag_seconds: PositiveFloat = Field(60, description="Calls fail once the mirror is older than this.")
    webhook_secret: ChosenSecret | None = Field(
        None, repr=False, description="Lets `POST /hooks/SOURCE` start a sync at once."
    )
    language: SearchLanguage = "english"

    @model_validator(mode="after")
    def _syncs_often_enough(self) -> Self:
        if self.sync_seconds >= self.max_lag_seconds:
            cause = f"must be more than syncSeconds ({self.sync_seconds:g}), or calls would fail between syncs"
            raise ValueError(BadSetting(cause, "maxLagSeconds"))
        return self


class Connector(ABC):
    """Reads one CMS. It lives for as long as this process is the one that syncs, through failed rounds too."""

    @abstractmethod
    async def sync(self, mirror: Mirror) -> float | None:
        """One round: puts in the mirror every change that the CMS made before this call. The caller commits.

        May return the `time.monotonic()` up to which the mirror is complete, if that is not the time of the call.
        Raises Unavailable if the CMS cannot be read, and what was put since the last commit is then dropped.
        """

    async def changed(self) -> None:
        """Returns when the CMS signals a change, which starts a round at once. It is cancelled when a round starts."""
        await asyncio.Event().wait()

    @abstractmethod
    async def aclose(self) -> None: ...
