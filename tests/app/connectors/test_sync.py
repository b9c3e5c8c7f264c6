import asyncio
import copy
from contextlib import asynccontextmanager

import pytest

from tests.app.connectors.memory_cms import DATASET, mirrored
from vitrine.connectors import sync as sync_module
from vitrine.connectors.lease import Lease, LeaseLost
from vitrine.connectors.mirror import Mirror, drop_abandoned_mirrors
from vitrine.connectors.sync import Observer, Sync
from vitrine.database import tables
from vitrine.runtime.errors import Unavailable
from vitrine.sources.api_client import ApiError

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    for name in ("POLL_SECONDS", "STANDBY_SECONDS", "FIRST_PAUSE_SECONDS"):
        monkeypatch.setattr(sync_module, name, 0.01)


@asynccontextmanager
async def running(sync):
    task = asyncio.create_task(sync.run())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110 - the database has no event to wait for
            await asyncio.sleep(0.01)


def expire_leases(database):
    with database.transaction() as connection:
        connection.execute(tables.mirrors.update().values(held_until=0))


async def test_of_two_replicas_one_syncs_and_the_other_takes_over_when_it_stops(cms, database):
    other = copy.copy(cms)
    other.calls = []
    async with running(cms.sync_into(database, 0.01)):
        await until(lambda: len(mirrored(database)) == 4)
        standby = asyncio.create_task(other.sync_into(database, 0.01).run())
        for key in "def":
            cms.save("post", key)
            await until(lambda key=key: f"post:{key}" in mirrored(database))
        assert other.calls == []
    cms.delete("post", "a")
    await until(lambda: "post:a" not in mirrored(database))
    standby.cancel()
    await asyncio.wait([standby])


async def test_only_one_of_many_gets_the_lease(database):
    database.migrate()
    assert sum(await asyncio.gather(*(Lease(database, DATASET).acquire() for _ in range(8)))) == 1


async def test_a_process_whose_lease_was_taken_over_cannot_write(database):
    stalled, successor = Lease(database, DATASET), Lease(database, DATASET)
    await stalled.acquire()
    expire_leases(database)
    assert await successor.acquire()
    mirror = Mirror(stalled, None, None, print)
    mirror.put_document("late", {"_id": "late"})
    with pytest.raises(LeaseLost):
        await mirror.commit()
    assert mirrored(database) == {}


async def test_syncing_once_beside_a_running_sync_has_that_one_do_it(cms, database):
    async with running(cms.sync_into(database, 3600)):
        await until(lambda: len(mirrored(database)) == 4)
        cms.delete("post", "a")
        assert await cms.sync_into(database).once() is None
        assert "post:a" not in mirrored(database)


async def test_a_sync_outlasts_failures_and_waits_as_long_as_the_cms_asks(cms, database):
    limited = ApiError("Slow down.")
    limited.retry_after = 0.05
    failures, pauses = [KeyError("data"), limited], []

    class Recording(Observer):
        def failed(self, error, pause):
            pauses.append((str(error), pause))

    def fail(_):
        if failures:
            raise failures.pop(0)

    cms.read_size, cms.before_read = 100, fail
    async with running(cms.sync_into(database, observer=Recording("memory"))):
        await until(lambda: len(mirrored(database)) == 4)
    assert pauses == [("The CMS sent a reply that the connector cannot read.", 0.01), ("Slow down.", 0.05)]


async def test_a_round_that_fails_leaves_out_what_it_had_not_committed(cms, database):
    def fail_at_tags(keys):
        if "t" in keys:
            raise Unavailable("Down.")

    cms.before_read = fail_at_tags
    with pytest.raises(Unavailable):
        await cms.sync_into(database).once()
    assert mirrored(database) == {}


async def test_only_mirrors_that_are_old_and_not_configured_are_dropped(cms, database):
    async def fill(*names):
        for name in names:
            await Sync(lambda: cms, database, name, Observer(name), 60).once()

    await fill("mirror:old", "mirror:configured", "imported")
    expire_leases(database)
    await fill("mirror:recent")
    await drop_abandoned_mirrors(database, ["mirror:configured"])
    names = ["mirror:old", "mirror:configured", "imported", "mirror:recent"]
    assert [len(mirrored(database, name)) for name in names] == [0, 4, 4, 4]


async def test_neither_a_connector_that_cannot_start_nor_a_document_that_cannot_be_stored_ends_the_sync(cms, database):
    failures = []

    class Recording(Observer):
        def failed(self, error, pause):
            failures.append(str(error))
            cms.save("post", "a", title=object() if len(failures) == 1 else "Storable")

    def connect():
        if not failures:
            raise Unavailable("Not yet.")
        return cms

    async with running(Sync(connect, database, DATASET, Recording("memory"), 60)):
        await until(lambda: len(mirrored(database)) == 4)
    assert failures == ["Not yet.", "The CMS sent a reply that the connector cannot read."]
