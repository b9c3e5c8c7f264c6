import asyncio
import json
import re
import subprocess
import time
from contextlib import aclosing, asynccontextmanager
from itertools import count

import httpx
import pytest

from tests.app.sources.sanity.lake import TOKEN
from tests.databases import wait_until
from tests.serving import VITRINE, Site, vitrine
from vitrine.cli.mirroring import Follower
from vitrine.connectors import sync as sync_module
from vitrine.connectors.sanity import connector, listener, sequencing
from vitrine.connectors.sanity.connector import SanityConnector
from vitrine.connectors.sync import Sync
from vitrine.database.revisions import heartbeat_key
from vitrine.runtime.errors import Unavailable
from vitrine.sources.api_client import Refused
from vitrine.sources.importing import ShrinkRefused, import_documents
from vitrine.sources.sanity.client import Client
from vitrine.sources.stored_documents import read_dataset

ADA = {"_id": "ada", "_type": "person", "_rev": "r1", "name": "Ada", "salary": 1}
BOB = {"_id": "bob", "_type": "person", "_rev": "r1", "name": "Bob"}
SECRET = {"_id": "secrets.key", "_type": "key", "_rev": "r1"}
EXPORT, LISTEN = re.compile(r".*/data/export/production\?.*"), re.compile(r".*/data/listen/production\?.*")
WELCOME = b"event: welcome\ndata: {}\n\n"
GOODBYE = b'event: disconnect\ndata: {"reason": "forcefully closed"}\n\n'


def mutation(before, after):
    transition = "update" if before and after else "appear" if after else "disappear"
    event = {"documentId": (before or after)["_id"], "transition": transition}
    return event | ({"previousRev": before["_rev"]} if before else {}) | ({"result": after} if after else {})


def event(before, after):
    return f"event: mutation\ndata: {json.dumps(mutation(before, after))}\n\n".encode()


def lines(*documents):
    return "".join(json.dumps(document) + "\n" for document in documents).encode()


def stored(database):
    with database.snapshot() as connection:
        return sorted(read_dataset(connection, "copy")[1], key=lambda document: document["_id"])


class Script(httpx.AsyncByteStream):
    """A reply's body: bytes to send, seconds to wait, and errors to raise."""

    def __init__(self, *steps):
        self.steps = steps

    async def __aiter__(self):
        for step in self.steps:
            if isinstance(step, Exception):
                raise step
            if isinstance(step, bytes):
                yield step
            else:
                await asyncio.sleep(step)


class Mirror(Follower):
    """What `import sanity://` runs. It notes each export, and what was stored at each interruption."""

    def __init__(self, client, database):
        super().__init__("copy")
        self.exports, self.at_the_gaps, self.database = [], [], database
        self.connector = SanityConnector(client, self.exports.append)
        self.sync = Sync(lambda: self.connector, database, "copy", self, 0.05)

    def show(self, text):
        self.at_the_gaps.append(stored(self.database))

    async def copy(self):
        await self.sync.once(heartbeat=False)
        return self.exports[-1]

    async def follow(self):
        self.connector.follow = True
        await self.sync.run()

    async def holds(self, *documents):
        has_them = lambda: self.exports and stored(self.database) == list(documents)  # noqa: E731
        await asyncio.to_thread(wait_until, has_them, "the documents")


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(sync_module, "FIRST_PAUSE_SECONDS", 0)
    monkeypatch.setattr(connector, "FIRST_PAUSE_SECONDS", 0)


@pytest.fixture
async def mirror(database):
    """For tests that mock the replies."""
    async with aclosing(Client("abc123.production", TOKEN, "http://127.0.0.1:9")) as client:
        yield Mirror(client, database)


@asynccontextmanager
async def following(lake, database):
    async with aclosing(Client("project.production", TOKEN, lake.url)) as client:
        mirror = Mirror(client, database)
        task = asyncio.create_task(mirror.follow())
        try:
            yield mirror
        finally:
            task.cancel()
            await asyncio.wait([task])


def edit(lake, before, number, **orders):
    after = before | {"_rev": f"r{number}"}
    lake.control(documents=[after], events=[mutation(before, after)], **orders)
    return after


@pytest.mark.anyio
async def test_a_listener_that_sanity_closes_is_resumed_with_the_events_that_it_missed(lake, database):
    lake.control(documents=[ADA])
    async with following(lake, database) as mirror:
        await mirror.holds(ada := ADA)
        for number in range(2, 6):
            await mirror.holds(ada := edit(lake, ada, number, close=number > 2))
    assert (lake.control()["listen"], len(mirror.exports), mirror.at_the_gaps) == (4, 1, [])


@pytest.mark.anyio
async def test_listeners_overlap_so_that_none_has_to_be_resumed(lake, database, monkeypatch):
    monkeypatch.setattr(listener, "RENEW_SECONDS", 0.05)
    monkeypatch.setattr(listener, "OVERLAP_SECONDS", 0.2)
    lake.control(documents=[ADA], resumable=False)
    async with following(lake, database) as mirror:
        await mirror.holds(ada := ADA)
        for number in count(2):
            await mirror.holds(ada := edit(lake, ada, number))
            if lake.control()["listen"] > 3:
                break
    assert (len(mirror.exports), mirror.at_the_gaps) == (1, [])


@pytest.mark.anyio
async def test_an_event_that_comes_twice_does_not_pass_for_the_rest_of_its_transaction(httpx_mock, database, mirror):
    half = mutation(ADA, None) | {"transactionId": "swap", "transactionTotalEvents": 2}
    twice = f"event: mutation\ndata: {json.dumps(half)}\n\n".encode() * 2
    httpx_mock.add_response(url=LISTEN, stream=Script(WELCOME, twice, GOODBYE))
    httpx_mock.add_response(url=EXPORT, content=lines(ADA))
    with pytest.raises(Refused):
        await mirror.follow()
    assert stored(database) == [ADA]


@pytest.mark.anyio
async def test_a_short_network_outage_costs_no_export(httpx_mock, database, mirror, monkeypatch):
    monkeypatch.setattr(listener, "RESUME_PAUSES", (0, 0))
    httpx_mock.add_response(url=LISTEN, stream=Script(WELCOME, b"id: 7\n" + event(None, BOB), httpx.ReadError("cut")))
    httpx_mock.add_response(url=EXPORT, content=lines(ADA))
    httpx_mock.add_exception(httpx.ConnectError("no route"), url=LISTEN)
    resumed = Script(b"event: welcomeback\ndata: {}\n\n", event(ADA, None), GOODBYE)
    httpx_mock.add_response(url=LISTEN, match_headers={"Last-Event-ID": "7"}, stream=resumed)
    with pytest.raises(Refused, match="forcefully closed"):
        await mirror.follow()
    assert (stored(database), len(mirror.exports)) == ([BOB], 1)


@pytest.mark.anyio
async def test_a_listener_that_cannot_be_resumed_costs_one_export(lake, database):
    lake.control(documents=[ADA], resumable=False)
    async with following(lake, database) as mirror:
        await mirror.holds(ADA)
        await mirror.holds(ada := edit(lake, ADA, 2))
        await mirror.holds(edit(lake, ada, 3, close=True))
    assert lake.control()["export"] == 2


@pytest.mark.anyio
async def test_a_dataset_too_large_for_one_export_request_is_read_by_cursor(lake, database):
    people = [BOB | {"_id": f"p{number:02}"} for number in range(25)]
    lake.control(documents=people, exportDocuments=12, pageDocuments=10)
    async with following(lake, database) as mirror:
        await mirror.holds(*people)
    assert lake.control()["export"] == 3


@pytest.mark.anyio
@pytest.mark.parametrize(
    "ending",
    [b"", httpx.ReadError("reset"), httpx.ReadTimeout("silent"), b"event: mutation\ndata: {\n\n"],
    ids=["closed", "cut", "silent", "garbled"],
)
async def test_a_listener_that_drops_is_followed_by_a_full_catch_up(httpx_mock, database, mirror, ending):
    renamed = ADA | {"_rev": "r2", "name": "Eda"}
    httpx_mock.add_response(url=LISTEN, stream=Script(WELCOME, event(None, SECRET), event(ADA, renamed), ending))
    httpx_mock.add_response(url=EXPORT, content=lines(ADA, BOB, SECRET))
    httpx_mock.add_response(url=LISTEN, stream=Script(WELCOME, GOODBYE))
    httpx_mock.add_response(url=EXPORT, content=lines(renamed))
    with pytest.raises(Refused, match="forcefully closed"):
        await mirror.follow()
    assert mirror.at_the_gaps == [[renamed, BOB]]
    assert stored(database) == [renamed]
    assert [request.url.path.split("/")[3] for request in httpx_mock.get_requests()] == ["listen", "export"] * 2
    assert httpx_mock.get_requests()[0].url.params["includeAllVersions"] == "true"


@pytest.mark.anyio
async def test_the_heartbeat_goes_back_to_the_listeners_last_sign_of_life(httpx_mock, database, mirror):
    httpx_mock.add_response(url=LISTEN, stream=Script(WELCOME, 1.2, httpx.ReadTimeout("silent")))
    httpx_mock.add_response(url=EXPORT, content=lines(ADA))
    httpx_mock.add_response(401, url=LISTEN)
    with pytest.raises(Refused, match="401"):
        await mirror.follow()
    assert time.time() - await database.revisions().of(heartbeat_key("copy")) / 1000 > 1.1


@pytest.mark.anyio
@pytest.mark.parametrize(
    "rest",
    [httpx.ReadError("reset"), b'{"_id": "bo', lines({"error": {"description": f"{TOKEN} expired"}}), lines(BOB)],
    ids=["connection cut", "line cut", "error line", "repeated id"],
)
async def test_an_export_that_fails_part_way_changes_nothing(httpx_mock, database, mirror, rest):
    httpx_mock.add_response(url=EXPORT, content=lines(ADA))
    httpx_mock.add_response(url=EXPORT, stream=Script(lines(BOB), rest))
    await mirror.copy()
    with pytest.raises(Unavailable) as failure:
        await mirror.copy()
    assert TOKEN not in str(failure.value)
    assert stored(database) == [ADA]


def test_a_followed_mirror_has_every_feature_keeps_up_and_is_not_served_once_its_follower_dies(lake, tmp_path):
    lake.control(documents=[ADA, BOB])
    sources = {"content": {"dataset": "copy", "maxLagSeconds": 3}}
    site = Site(tmp_path, endpoint={"hiddenFields": {"*": ["salary"]}}, sources=sources | {"live": lake.source()})
    command = [*VITRINE, "import", "sanity://project.production", "--dataset", "copy", "--follow"]
    with site.in_process() as agent, subprocess.Popen([*command, "--config", site.config]) as follower:

        def shows(*names):
            expected = [{"name": name, "salary": None} for name in names]
            text, failed = agent.call("groq_query", {"query": "*{name, salary}"})
            return not failed and json.loads(text)["result"] == expected

        try:
            wait_until(lambda: shows("Ada", "Bob"), "the first copy")
            lake.control(documents=[ADA], events=[mutation(BOB, None)])
            wait_until(lambda: shows("Ada"), "the deletion")
            assert lake.control()["export"] == 1
            lake.control(documents=[BOB], drop=True, resumable=False)
            wait_until(lambda: shows("Bob"), "the catch-up")
        finally:
            follower.terminate()
        wait_until(lambda: "last up to date" in agent.call("groq_query", {"query": "*"})[0], "the heartbeat to age")


@pytest.mark.parametrize(
    ("target", "token", "cause"),
    [("project.production", "wrong", "401"), ("project.other", TOKEN, "404"), ("project", TOKEN, "PROJECT.DATASET")],
)
def test_a_failed_import_names_its_cause(lake, tmp_path, target, token, cause):
    options = "--dataset", "copy", "--follow", "--api-url", lake.url, "--config", Site(tmp_path).config
    done = vitrine("import", f"sanity://{target}", *options, env={"SANITY_TOKEN": token}, timeout=120)
    assert done.returncode == 1
    assert cause in done.stderr and "Traceback" not in done.stderr


@pytest.mark.anyio
async def test_a_first_export_with_no_documents_wipes_nothing_unless_that_is_allowed(httpx_mock, database, mirror):
    import_documents(database, "copy", [ADA])
    httpx_mock.add_response(url=EXPORT, content=b"", is_reusable=True)
    with pytest.raises(Refused, match="SANITY_TOKEN"):
        await mirror.copy()
    assert stored(database) == [ADA]
    mirror.connector.allow_empty = True
    await mirror.copy()
    assert stored(database) == []


@pytest.mark.anyio
async def test_only_the_first_export_is_refused_for_deleting_most_documents(httpx_mock, database, mirror):
    people = [BOB | {"_id": f"p{n:02}"} for n in range(20)]
    import_documents(database, "copy", people)
    for export in (people[:1], people, people[:1]):
        httpx_mock.add_response(url=EXPORT, content=lines(*export))
    with pytest.raises(ShrinkRefused):
        await mirror.copy()
    assert stored(database) == people
    await mirror.copy()
    assert (await mirror.copy()).deleted == 19


@pytest.mark.anyio
async def test_a_token_that_later_sees_nothing_does_not_empty_the_mirror(httpx_mock, database, mirror):
    httpx_mock.add_response(url=EXPORT, content=lines(ADA))
    httpx_mock.add_response(url=EXPORT, content=b"")
    await mirror.copy()
    with pytest.raises(Refused, match="Viewer role"):
        await mirror.copy()
    assert stored(database) == [ADA]


@pytest.mark.anyio
async def test_a_slow_export_with_a_gap_vouches_only_for_its_start(httpx_mock, database, mirror, monkeypatch):
    monkeypatch.setattr(sequencing, "GAP_SECONDS", 0)
    httpx_mock.add_response(url=LISTEN, stream=Script(WELCOME, event(ADA | {"_rev": "r2"}, None), 60))
    httpx_mock.add_response(url=EXPORT, stream=Script(lines(ADA), 1.2))
    httpx_mock.add_response(401, url=LISTEN)
    with pytest.raises(Refused, match="401"):
        await mirror.follow()
    assert time.time() - await database.revisions().of(heartbeat_key("copy")) / 1000 > 1.1
