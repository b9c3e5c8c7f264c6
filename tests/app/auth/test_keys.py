import asyncio
import string

import pytest

from vitrine.auth.keys import sign, verify
from vitrine.database.database import Database
from vitrine.database.tables import signing_keys

pytestmark = pytest.mark.anyio


async def test_replicas_that_start_together_agree(database, database_url):
    replica = Database(database_url)
    signed = await asyncio.gather(*(sign(each, "link", {"job": 7}, 60) for each in [database, replica] * 3))
    await replica.close()
    assert [await verify(database, "link", text) for text in signed] == [{"job": 7}] * 6


async def test_only_the_very_text_verifies_for_its_purpose_and_time(database):
    signed = await sign(database, "link", {}, 60)
    others = [signed[:-1] + last for last in string.ascii_letters + string.digits if last != signed[-1]]
    others += [signed + "=", "", "\ud800", await sign(database, "state", {}, 60), await sign(database, "link", {}, -1)]
    assert [await verify(database, "link", text) for text in others] == [None] * len(others)


async def test_deleting_a_key_withdraws_its_signatures(database):
    signed = await sign(database, "link", {}, 60)
    await database.run(lambda connection: connection.execute(signing_keys.delete()))
    assert await verify(database, "link", signed) is None
