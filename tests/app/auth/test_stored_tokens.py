import time

import pytest

from vitrine.auth.stored_tokens import StoredTokens
from vitrine.database import tables
from vitrine.runtime.errors import Conflict, UserError

pytestmark = pytest.mark.anyio


async def test_a_token_stands_for_its_caller_until_it_is_revoked_on_any_replica(database):
    one, other = StoredTokens(database), StoredTokens(database)
    secret = await one.create("bot", ["shop"], role="editor", claims={"tenant": 7})
    caller = await other.identify(secret, database.revisions())
    assert (caller.name, caller.role, caller.endpoints, caller.claims) == ("bot", "editor", {"shop"}, {"tenant": 7})
    assert await other.find(caller.id, database.revisions()) == caller
    assert await other.identify(secret[:-1], database.revisions()) is None
    await one.revoke("bot")
    assert await other.identify(secret, database.revisions()) is None
    assert await other.find(caller.id, database.revisions()) is None


async def test_the_secret_is_not_stored(database):
    secret = await StoredTokens(database).create("bot", ["*"])
    assert secret[-16:] not in repr(await database.fetch(tables.tokens.select(), {}))


async def test_a_token_expires_with_no_write(database, monkeypatch):
    tokens = StoredTokens(database)
    secret = await tokens.create("bot", ["*"], lifetime=3600)
    assert await tokens.identify(secret, database.revisions())
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert await tokens.identify(secret, database.revisions()) is None
    assert [token.status for token in await tokens.all()] == ["expired"]


async def test_a_name_is_free_again_once_revoked_and_then_means_another_caller(database):
    tokens = StoredTokens(database, configured=["admin"])
    first = await tokens.identify(await tokens.create("bot", ["*"]), database.revisions())
    for taken in "bot", "admin":
        with pytest.raises(Conflict):
            await tokens.create(taken, ["*"])
    await tokens.revoke("bot")
    second = await tokens.identify(await tokens.create("bot", ["*"]), database.revisions())
    assert second.id != first.id
    assert [token.status for token in await tokens.all()] == ["revoked", "active"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    "fault",
    [{"name": ""}, {"name": "a\0"}, {"endpoints": []}, {"endpoints": ["a,b"]}, {"role": "root"}, {"lifetime": 0}],
)
async def test_a_token_that_could_not_work_is_refused(database, fault):
    with pytest.raises(UserError):
        await StoredTokens(database).create(**{"name": "bot", "endpoints": ["*"]} | fault)
