"""When a dataset in memory scans, and when it builds an index."""

import pytest

from vitrine_groq import Budget, Dataset
from vitrine_groq.storage.cache import MAX_QUEUED_BUILDS
from vitrine_groq.storage.demand import MOST_SCANS
from vitrine_groq.storage.memory import MemoryStorage
from vitrine_groq.views.builders import IndexBuilder

pytestmark = pytest.mark.parametrize("route", ["on demand"], indirect=True)


@pytest.fixture
def dataset():
    return Dataset([{"_id": f"d{n:03}", "_type": "a", "n": n, "next": {"_ref": f"d{n + 1:03}"}} for n in range(200)])


@pytest.fixture
def built(dataset, monkeypatch):
    """The indexes that are finished from here on."""
    indexes, finish = [], IndexBuilder.finish
    monkeypatch.setattr(IndexBuilder, "finish", lambda builder, index: indexes.append(index) or finish(builder, index))
    return indexes


@pytest.mark.parametrize(
    ("query", "indexes"),
    [
        ("*[n == $n]._id", 1),
        ('*[_type == "a" && n == $n]._id', 1),
        ("[*[n == $n][0]._id, *[n == $n][0]._id][0..0]", 1),
        ("*[next->n == $n + 1]._id", 2),
    ],
)
def test_the_first_run_scans_and_the_second_builds(dataset, built, query, indexes):
    assert dataset.query(query, {"n": 7}) == ["d007"]
    assert not built and not dataset.has_unfinished_builds
    assert dataset.query(query, {"n": 8}) == ["d008"]
    assert len(built) == indexes


def test_a_key_that_comes_back_in_another_query_is_built_between_calls(dataset, built):
    assert [dataset.query("count(*[n == 1])"), dataset.query("count(*[n < 5])")] == [1, 5]
    assert not built and dataset.has_unfinished_builds
    dataset.continue_builds(Budget())
    assert len(built) == 1


def test_where_nothing_builds_between_calls_only_a_few_queries_go_without(dataset, built):
    for number in range(MOST_SCANS + 1):
        assert not built
        assert dataset.query(f"count(*[n < {number}])") == number
    assert len(built) == 1


def test_a_sub_query_for_many_rows_builds_at_once(dataset, built):
    assert dataset.query('*[0...5]{"n": count(*[n < ^.n])}.n') == [0, 1, 2, 3, 4]
    assert len(built) == 1


def test_a_types_documents_are_listed_only_by_a_scan_that_reads_them_all(monkeypatch):
    root = Dataset([{"_id": f"d{n:04}", "_type": "a", "n": n} for n in range(2000)]).apply([], ["d0000"])
    fetched, fetch = [], MemoryStorage.fetch
    root.query('count(*[_type == "a"])')
    monkeypatch.setattr(MemoryStorage, "fetch", lambda storage, ids: fetched.extend(ids) or fetch(storage, ids))

    assert next(root.rows('*[_type == "a"].n')) == 1
    assert len(fetched) < 1000
    assert root.query('math::max(*[_type == "a"].n)') == 1999
    fetched.clear()
    assert root.query('math::min(*[_type == "a"].n)') == 1
    assert fetched == []


def test_queries_leave_only_a_few_builds_behind(dataset, built):
    for number in range(50):
        assert dataset.query(f"[*[n + {number} > -5][0].n, *[n + {number} > -6][0].n]") == [0, 0]
    dataset.continue_builds(Budget())
    assert len(built) == MAX_QUEUED_BUILDS
