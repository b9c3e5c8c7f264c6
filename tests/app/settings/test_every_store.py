"""One set of behaviour for a folder of endpoints, SQLite and PostgreSQL."""

import asyncio

import pytest

from tests.serving import Site
from vitrine.runtime.errors import Conflict, UserError
from vitrine.service.gateway import Gateway
from vitrine.settings.config import load_settings
from vitrine.settings.stores.database import DatabaseStore

pytestmark = pytest.mark.anyio

OPEN = "sources: [content]\n"
NARROW = "# Only teas ☕\nsources: [content]\ngroqFilter: _type == 'tea'\n"


@pytest.fixture(params=["folder", "sqlite", "postgresql"])
async def replicas(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else "sqlite:///db"
    (tmp_path / "empty").mkdir()
    site = Site(tmp_path, database=url, endpoints="empty" if request.param == "folder" else "database")
    replicas = [Gateway(load_settings(site.config)) for _ in range(2)]
    yield replicas
    for replica in replicas:
        await replica.close()


async def get(gateway, name="shop"):
    return await gateway.endpoints.get(name, gateway.database.revisions())


async def test_another_replica_sees_each_change_at_its_next_call(replicas):
    writer, reader = replicas
    assert (await get(reader), await reader.endpoints.store.names()) == (None, [])
    await writer.endpoints.save("shop", OPEN, seen=None, author="ada")
    first = await get(reader)
    assert (first.settings.groq_filter, await reader.endpoints.store.names()) == (None, ["shop"])
    await writer.endpoints.save("shop", NARROW, seen=first.version, author="ada")
    second = await get(reader)
    assert second.settings.groq_filter == "_type == 'tea'"
    assert (await reader.endpoints.store.read("shop", reader.database.revisions())).text == NARROW
    await writer.endpoints.store.write("shop", None, seen=second.version, author="ada")
    assert (await get(reader), await reader.endpoints.store.names()) == (None, [])
    await writer.endpoints.save("shop", OPEN, seen=None, author="ada")
    assert await get(reader)


async def test_a_version_that_the_writer_has_not_seen_is_neither_overwritten_nor_deleted(replicas):
    one, other = replicas
    await one.endpoints.save("shop", OPEN, seen=None, author="ada")
    stale = (await get(other)).version
    await one.endpoints.save("shop", NARROW, seen=stale, author="ada")
    for text, seen in (OPEN, stale), (OPEN, None), (None, stale):
        with pytest.raises(Conflict):
            await other.endpoints.store.write("shop", text, seen=seen, author="bob")
    assert (await get(other)).settings.groq_filter


async def test_of_writers_at_the_same_instant_exactly_one_wins(replicas):
    await replicas[0].endpoints.save("shop", OPEN, seen=None, author="ada")
    seen = (await get(replicas[1])).version
    saves = [replicas[n % 2].endpoints.save("shop", f"{OPEN}title: t{n}\n", seen=seen, author="ada") for n in range(8)]
    outcomes = await asyncio.gather(*saves, return_exceptions=True)
    assert sum(isinstance(outcome, Conflict) for outcome in outcomes) == 7
    assert (await get(replicas[0])).settings.title == f"t{outcomes.index(None)}"


async def test_an_invalid_endpoint_is_not_saved(replicas):
    with pytest.raises(UserError, match="shop:2: groqFiltr: unknown key"):
        await replicas[0].endpoints.save("shop", OPEN + "groqFiltr: 'true'\n", seen=None, author="ada")
    assert await get(replicas[1]) is None


async def test_a_broken_endpoint_that_got_in_closes_only_itself(replicas):
    await replicas[0].endpoints.save("shop", OPEN, seen=None, author="ada")
    await replicas[0].endpoints.store.write("broken", OPEN + "groqFilter: ''\n", seen=None, author="ada")
    with pytest.raises(UserError, match=":2: groqFilter"):
        await get(replicas[1], "broken")
    assert await get(replicas[1])


async def test_the_database_keeps_who_when_and_what(database):
    store = DatabaseStore(database)
    for text, seen, author in (OPEN, None, "ada"), (NARROW, "1", "bob"), (None, "2", "eve"):
        await store.write("shop", text, seen=seen, author=author)
    history = await store.history("shop")
    assert [(c.version, c.author, c.text) for c in history] == [
        ("3", "eve", None),
        ("2", "bob", NARROW),
        ("1", "ada", OPEN),
    ]
    assert history[0].time >= history[2].time
    assert await store.history("a\0b") == []
