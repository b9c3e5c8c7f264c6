import gzip
import json
import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
import sqlalchemy as sa

from tests.serving import VITRINE, Site, vitrine
from vitrine.database.database import Database
from vitrine.runtime.errors import UserError
from vitrine.sources.importing import Outcome, ShrinkRefused, import_documents, write_changes
from vitrine.sources.stored_documents import MAX_DELTA, read_dataset

pytestmark = pytest.mark.anyio

A, B, C = ({"_id": id, "_type": "letter"} for id in "abc")
REPLACE_ALL = {"replace": True, "allow_shrink": True}


def state(database, dataset="shop"):
    with database.snapshot() as connection:
        revision, documents = read_dataset(connection, dataset)
        return revision, sorted(documents, key=lambda document: document["_id"])


def ndjson(*documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


@pytest.fixture
def site(tmp_path, database, database_url):
    import_documents(database, "shop", [A, B])
    return Site(tmp_path, database=database_url)


@pytest.mark.parametrize("local", [False, True])
async def test_an_import_upserts_and_replace_also_deletes(database, local):
    import_documents(database, "other", [A])
    assert import_documents(database, "shop", [A, B], local=local) == Outcome(read=2, written=2, deleted=0)
    assert import_documents(database, "shop", [B | {"n": 1}, C]) == Outcome(read=2, written=2, deleted=0)
    assert state(database)[1] == [A, B | {"n": 1}, C]
    assert import_documents(database, "shop", [C], replace=True) == Outcome(read=1, written=0, deleted=2)
    assert state(database)[1] == [C]
    assert state(database, "other")[1] == [A]


def numbered(count, prefix="n"):
    return [{"_id": f"{prefix}{n:02}"} for n in range(count)]


@pytest.mark.parametrize(("stored", "kept"), [(10, 1), (12, 6), (11, 6)])
async def test_replace_may_delete_half_of_a_dataset_or_most_of_a_small_one(database, stored, kept):
    import_documents(database, "shop", numbered(stored))
    assert import_documents(database, "shop", numbered(kept), replace=True).deleted == stored - kept


@pytest.mark.parametrize("documents", [numbered(5), [], numbered(30, "other")], ids=["cut off", "empty", "wrong file"])
async def test_replace_refuses_to_delete_more_than_half(database, documents):
    import_documents(database, "shop", numbered(11))
    import_documents(database, "other", numbered(50))
    before = state(database)
    with pytest.raises(ShrinkRefused, match="of the 11 documents of shop"):
        import_documents(database, "shop", documents, replace=True)
    assert state(database) == before
    import_documents(database, "shop", documents, **REPLACE_ALL)
    assert state(database)[1] == documents


async def test_the_command_shrinks_a_dataset_only_when_told_to(site, database):
    import_documents(database, "shop", numbered(59))
    command = "import", "-", "--dataset", "shop", "--replace", "--config", site.config
    refused = vitrine(*command, input=ndjson(A))
    assert refused.returncode == 1
    assert "60 of the 61 documents" in refused.stderr and "--allow-shrink" in refused.stderr
    assert "60 deleted" in vitrine(*command, "--allow-shrink", input=ndjson(A)).stdout


async def test_importing_the_same_again_changes_no_revision(database):
    import_documents(database, "shop", [A, B])
    before = state(database)
    import_documents(database, "shop", [B, A], replace=True)
    assert state(database) == before


async def test_replacements_at_once_leave_one_of_them_whole(database):
    sets = [[{"_id": f"{letter}{n:03}"} for n in range(500)] for letter in "abcd"]
    database.migrate()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda documents: import_documents(database, "shop", documents, **REPLACE_ALL), sets))
    assert state(database)[1] in sets


async def test_a_slow_producer_blocks_no_other_writer(database):
    def producer():
        yield A
        with database.transaction() as connection:
            write_changes(connection, "shop", [B, C], [])
            write_changes(connection, "shop", [], ["b"])

    import_documents(database, "shop", [B])
    import_documents(database, "shop", producer())
    assert state(database)[1] == [A, C]


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
async def test_a_first_import_that_collides_with_another_writer_says_so(database):
    def producer():
        with database.transaction() as connection:
            write_changes(connection, "shop", [A], [])
        yield from [A, B]

    with pytest.raises(UserError, match="Another writer"):
        import_documents(database, "shop", producer())
    assert state(database)[1] == [A]


@pytest.mark.parametrize("id", ["a\0b", "é" * 513])
async def test_an_id_that_a_database_cannot_hold_is_refused(database, id):
    with pytest.raises(UserError, match="cannot be stored"):
        import_documents(database, "shop", [A, {"_id": id}])
    assert state(database) == (0, [])
    assert import_documents(database, "shop", [A]).written == 1


async def test_the_command_reads_gzip_from_standard_input_through_a_map(site, database):
    export = gzip.compress(json.dumps({"rows": [{"key": "c"}]}).encode())
    mapping = '*[0].rows[]{"_id": key, "_type": "letter"}'
    command = [*VITRINE, "import", "-", "--dataset", "shop", "--replace", "--map", mapping, "--config", site.config]
    assert b"1 written, 0 unchanged, 2 deleted" in (await anyio.run_process(command, input=export)).stdout
    assert state(database)[1] == [C]


@pytest.mark.parametrize(
    ("text", "dataset", "message"),
    [
        (ndjson(C) + '{"_id": \n', "shop", "standard input:2: is not JSON"),
        ("", "shop", "--allow-empty"),
        (ndjson(C), "knowledge-base:shop", "A dataset's name"),
    ],
)
async def test_bad_input_is_named_and_changes_nothing(site, database, text, dataset, message):
    before = state(database)
    done = vitrine("import", "-", "--dataset", dataset, "--replace", "--config", site.config, input=text)
    assert (done.returncode, state(database)) == (1, before)
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("stored", [0, 100])
async def test_an_import_killed_at_any_point_leaves_the_dataset_as_it_was(database, database_url, stored):
    """Each run is killed one step later than the last: mid-stream, then after each statement, until one commits."""
    old = [{"_id": f"{n:05}", "old": True} for n in range(stored)]
    new = [{"_id": f"{n:05}"} for n in range(50, MAX_DELTA + 100)]
    import_documents(database, "shop", old)
    before = state(database)
    killed = 0
    while database.engine.dispose() or import_killed_at(killed, database_url, new):  # no connection may cross a fork
        assert state(database) == before
        killed += 1
    assert killed >= 4
    assert state(database)[1] == new


def import_killed_at(step, url, documents):
    """True if the import got that far. A fork, since a new interpreter for each step would be slow."""
    steps = iter(range(step))

    def advance(*_):
        if next(steps, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)

    def stream():
        yield from documents[:5000]
        advance()
        yield from documents[5000:]

    def run():
        database = Database(url)
        database.migrate()
        sa.event.listen(database.engine, "after_cursor_execute", advance)
        import_documents(database, "shop", stream(), local=True, **REPLACE_ALL)

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0
