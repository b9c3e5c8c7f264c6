import time

import pytest

from tests.app.jobs.exporting import sql
from tests.app.search.semantic.test_search import NEAREST, embedder, notes, site  # noqa: F401
from tests.databases import wait_until
from vitrine.search.semantic.store import key_of


def stored(site):
    return {key for (key,) in sql(site, "SELECT key FROM embeddings")}


def keys(*texts):
    return {key_of("stand-in", text) for text in texts}


@pytest.mark.usefixtures("embedder")
def test_only_what_no_replica_has_used_for_a_month_is_deleted(tmp_path, database_url, monkeypatch):
    one = site(tmp_path / "one", notes("kept", "edited"), database=database_url)
    other = site(tmp_path / "other", notes("elsewhere"), database=database_url)
    with one.in_process() as agent, other.in_process() as replica:
        agent.query(NEAREST, {"q": "a"}), replica.query(NEAREST, {"q": "a"})
    sql(one, "UPDATE embeddings SET used_at = used_at - 31 * 86400")
    with other.in_process() as replica:
        replica.query(NEAREST, {"q": "a"})

    one.write_documents(notes("kept", "new"))
    with one.in_process() as agent:
        agent.query(NEAREST, {"q": "a"})
    assert stored(one) == keys("kept", "edited", "new", "elsewhere")  # a short run marks, and deletes nothing

    monkeypatch.setattr("vitrine.search.semantic.search.PRUNE_SECONDS", 0.05)
    with site(tmp_path / "third", [], {"semanticSearch": False}, database=database_url).in_process():
        wait_until(lambda: stored(one) == keys("kept", "new", "elsewhere"), "the pruning")


@pytest.mark.usefixtures("embedder")
def test_a_gateway_that_runs_for_months_keeps_what_it_holds(tmp_path, database_url, monkeypatch):
    monkeypatch.setattr("vitrine.search.semantic.search.PRUNE_SECONDS", 0.05)
    one = site(tmp_path, notes("held"), database=database_url)
    with one.in_process() as agent:
        agent.query(NEAREST, {"q": "a"})
        wait_until(lambda: stored(one), "the embedding")
        sql(one, "UPDATE embeddings SET used_at = used_at - 29 * 86400")
        wait_until(lambda: sql(one, "SELECT used_at FROM embeddings")[0][0] > time.time() - 86400, "a new mark")
