import time
from dataclasses import replace

import pytest

from vitrine.auth.caller import OPERATOR, Caller, digest
from vitrine.auth.callers import Callers
from vitrine.settings.config import Settings
from vitrine.settings.stores.database import DatabaseStore

pytestmark = pytest.mark.anyio


def callers(database, secret="the-first-secret", endpoints=("shop",), **settings):
    tokens = [{"name": "bot", "secret": secret, "endpoints": endpoints}]
    return Callers(Settings.model_validate({"tokens": tokens, **settings}), database, DatabaseStore(database))


async def test_an_earlier_caller_has_its_present_rights_until_its_secret_changes(database):
    caller = await callers(database).identify("the-first-secret", database.revisions())
    assert (await callers(database, endpoints=["blog"]).current(caller, database.revisions())).endpoints == {"blog"}
    assert await callers(database, "the-second-secret").current(caller, database.revisions()) is None
    assert await callers(database).current(OPERATOR, database.revisions()) == OPERATOR


async def test_a_stored_token_is_known_by_every_means_until_it_is_revoked(database):
    known = callers(database)
    secret = await known.stored.create("editor", ["shop"])
    caller = await known.identify(secret, database.revisions())

    async def lookups():
        now = database.revisions()
        return [
            await known.identify(secret, now),
            await known.by_digest(digest(secret), now),
            await known.current(caller, now),
        ]

    assert [found.label for found in await lookups()] == ["stored:editor"] * 3
    await known.stored.revoke("editor")
    assert await lookups() == [None] * 3


async def test_an_oauth_caller_lasts_as_long_as_its_token_and_its_issuer(database):
    known = callers(database, publicUrl="http://127.0.0.1", oauth={"issuer": "http://127.0.0.1/a"})
    caller = Caller("oauth:http://127.0.0.1/a#7", "7", "agent", frozenset(), {}, True, time.time() + 600)
    gone = [replace(caller, expires_at=time.time() - 1), replace(caller, id="oauth:http://127.0.0.1/ab#7")]
    assert [await known.current(each, database.revisions()) for each in (caller, *gone)] == [caller, None, None]
