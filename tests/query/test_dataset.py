from contextlib import nullcontext
from copy import deepcopy
from datetime import UTC, datetime, timedelta

import pytest

from vitrine_groq import Budget, Dataset, LimitError, QueryError
from vitrine_groq.storage import caches

NOON = datetime(2025, 1, 1, 12, tzinfo=UTC)


def shop():
    return Dataset(
        [
            {"_id": "mug", "_type": "product", "cost": 2, "maker": {"_ref": "ada"}, "sizes": [{"n": 1, "cost": 1}]},
            {"_id": "ada", "_type": "person", "cost": 9, "profile": {"notes": "private", "city": "London"}},
            {"_id": "cap", "_type": "product", "notes": "private", "from": "2025-01-01T13:00:00Z"},
        ]
    )


class Ids:
    size = 0

    def __init__(self):
        self.calls = []

    def add(self, document):
        self.calls.append("+" + document["_id"])

    def remove(self, document):
        self.calls.append("-" + document["_id"])


def test_everything_is_in_id_order():
    assert shop().query("*._id") == ["ada", "cap", "mug"]


def test_records_without_ids_keep_their_order():
    assert Dataset([{"n": 3}, {"n": 1, "_id": 7}, {"n": 2}]).query("*.n") == [3, 1, 2]


def test_a_compiled_query_takes_new_parameters():
    dataset = shop()
    assert [dataset.query("*[_id == $id][0].cost", {"id": name}) for name in ("mug", "ada")] == [2, 9]
    assert [dataset.query("*[$n]._id", {"n": n}) for n in (0, 2)] == ["ada", "mug"]
    with pytest.raises(QueryError, match=r"\$id"):
        dataset.query("*[_id == $id][0].cost")


def test_where_hides_documents_from_every_route():
    view = shop().where("_type == $type", {"type": "product"})
    assert view.query('{"all": *._id, "maker": *[_id == "mug"][0].maker->, "count": count(*)}') == {
        "all": ["cap", "mug"],
        "maker": None,
        "count": 2,
    }
    assert view.get("ada") is None
    with pytest.raises(QueryError):
        view.query("$type")


def test_a_filter_sees_what_it_hides():
    assert shop().where("maker->cost == 9").query("*._id") == ["mug"]


def test_without_hides_by_type_through_arrays_and_at_any_depth():
    root = shop()
    view = root.without({"*": ["notes"], "product": ["cost", "sizes.cost"]})
    assert view.get("mug") == {"_id": "mug", "_type": "product", "maker": {"_ref": "ada"}, "sizes": [{"n": 1}]}
    assert view.get("ada") == {"_id": "ada", "_type": "person", "cost": 9, "profile": {"city": "London"}}
    assert list(root.documents()) == list(shop().documents())


def test_a_reference_in_a_hidden_field_is_no_reference():
    root = shop()
    assert root.query('*[references("ada")]._id') == ["mug"]
    assert root.without({"product": ["maker"]}).query('*[references("ada")]._id') == []


@pytest.mark.parametrize(
    "condition", ['author->name == "Ada"', '"Ada" in authors[]->name', 'author->self->name >= "Ada"']
)
def test_a_hidden_target_cannot_be_probed_through_a_reference(condition):
    ada = {"_ref": "ada"}
    posts = [{"_id": f"post-{number}", "author": ada, "authors": [ada]} for number in range(10)]
    root = Dataset([*posts, {"_id": "ada", "name": "Ada", "self": ada}])
    assert root.query(f"count(*[{condition}])") == 10
    assert root.where('_id != "ada"').query(f"count(*[{condition}])") == 0
    assert root.without({"*": ["name"]}).query(f"count(*[{condition}])") == 0


def test_text_in_a_hidden_field_is_not_found_through_the_roots_index():
    body = [{"_type": "block", "children": [{"_type": "span", "text": "secret"}]}]
    root, query = Dataset([{"_id": "a", "body": body}]), 'count(*[pt::text(body) match "secret"])'
    assert root.query(query) == 1
    for path in ("body", "body.children", "body.children.text", "body.children._type"):
        assert root.without({"*": [path]}).query(query) == 0


def test_adding_sets_a_field_where_it_gives_a_string():
    view = shop().adding("_url", 'select(_type == "product" => "/shop/" + _id, 404)')
    assert view.query("*._url") == [None, "/shop/cap", "/shop/mug"]


def test_a_filter_on_the_time_is_right_at_each_instant_and_keeps_its_summary_in_between():
    root = shop()

    def at(minutes):
        return root.where("dateTime(from) <= dateTime(now())", now=NOON + timedelta(minutes=minutes))

    assert [at(minutes).query("*._id") for minutes in (0, 59, 60, 61, 30)] == [[], [], ["cap"], ["cap"], []]
    assert at(90).summary("ids", Ids) is at(120).summary("ids", Ids)
    assert at(10).summary("ids", Ids).calls == []


def test_an_untrusted_filter_fails_whichever_documents_the_query_needs():
    bomb = '_id != "cap" || defined({"s": _id}' + '{"s": s + s}' * 40 + ".s)"
    assert shop().where(bomb, trusted=True).query('*[_id == "mug"]._id') == ["mug"]
    with pytest.raises(LimitError) as refusal:
        shop().where(bomb).query('*[_id == "mug"]._id')
    assert "cap" not in str(refusal.value)


@pytest.mark.parametrize("is_read", [False, True])
def test_apply_leaves_the_dataset_and_its_views_as_they_are(is_read):
    root = shop().apply([], ["cap"])
    view = root.where("cost > 0")
    assert view.query("*[cost == 2]._id") == ["mug"]
    with root.reading() if is_read else nullcontext():
        successor = root.apply([{"_id": "pen"}], ["mug"])
        assert successor.query("*[cost == 2]._id") == []
        assert root.query("*._id") == ["ada", "mug"]
        assert view.query("*[cost == 2]._id") == ["mug"]
    assert successor.query("*._id") == ["ada", "pen"]
    assert root.apply([], ["ada"]).query("*._id") == ["mug"]


def test_a_summary_is_told_only_of_the_changes_that_its_dataset_can_see():
    root = shop()
    summary = root.where('_type == "product"').summary("ids", Ids)
    root = root.apply([{"_id": "mug", "_type": "product"}, {"_id": "bob", "_type": "person"}], ["cap"])
    assert root.where('_type == "product"').summary("ids", Ids) is summary
    assert summary.calls == ["+cap", "+mug", "-cap", "-mug", "+mug"]


def test_a_summary_that_a_reader_holds_is_copied_before_it_catches_up():
    class Copyable(Ids):
        def copy(self):
            return deepcopy(self)

    old = shop()
    with old.reading():
        held = old.summary("ids", Copyable)
        new = old.apply([], ["cap"])
        assert new.summary("ids", Copyable).calls == ["+ada", "+cap", "+mug", "-cap"]
        assert held.calls == ["+ada", "+cap", "+mug"]


def test_a_filter_that_reads_other_documents_follows_their_changes():
    root = shop()
    assert root.where("maker->cost == 9").query("*._id") == ["mug"]
    root = root.apply([{"_id": "ada", "cost": 10}], [])
    assert root.where("maker->cost == 9").query("*._id") == []


def test_a_summary_that_lags_too_far_is_built_again(monkeypatch):
    monkeypatch.setattr(caches, "MIN_HISTORY_BYTES", 4000)
    root = shop()
    summary = root.summary("ids", Ids)
    for number in range(10):
        root = root.apply([{"_id": "cap", "n": number}], [])
    assert root.summary("ids", Ids) is not summary


def test_a_query_keeps_its_snapshot_while_others_build_indexes_and_apply_changes():
    latest = first = Dataset([{"_id": f"d{number:03}", "n": number % 5} for number in range(600)])
    written = 0

    class Busy(Budget):
        def tick(self):
            nonlocal latest, written
            written += 1
            latest = latest.apply([{"_id": f"a{written}", "n": 1}], [])
            assert latest.where("n < 4").query("count(*[n == 1])") == 120 + written

    assert first.where("n < 4").query("[count(*[n == 1]), count(*[n < 2])]", budget=Busy()) == [120, 240]
    assert written > 10


def test_a_build_that_is_stopped_is_taken_up_where_it_was_left():
    root = Dataset([{"_id": f"d{number:04}"} for number in range(2000)])

    class Short(Budget):
        ticks = 0

        def tick(self):
            self.ticks += 1
            if self.ticks > 900:
                raise TimeoutError

    for _ in range(2):
        with pytest.raises(TimeoutError):
            root.summary("ids", Ids, Short())
    assert root.summary("ids", Ids, Short()).calls == [f"+d{number:04}" for number in range(2000)]


def test_a_half_built_index_is_never_read_and_catches_up_with_a_change():
    root = Dataset([{"_id": f"d{number:04}", "n": number % 2} for number in range(2000)])

    def count_during_a_build(other):
        class Interrupted(Budget):
            ticks = 0

            def tick(self):
                self.ticks += 1
                if self.ticks == 12:
                    other()

        return root.query("count(*[n == 1])", budget=Interrupted())

    def hang_up():
        raise ConnectionError

    with pytest.raises(ConnectionError):
        count_during_a_build(hang_up)
    root = root.apply([{"_id": "a", "n": 1}], [])
    others = []
    assert count_during_a_build(lambda: others.append(root.query("count(*[n == 1])"))) == 1001
    assert others == [1001]


def test_many_different_filters_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(caches, "MIN_CACHE_BYTES", 100_000)
    root = Dataset([{"_id": f"d{number}", "n": number} for number in range(200)])
    for number in range(300):
        assert root.where(f"n != {number}").query("count(*)") == 200 - (number < 200)
    assert len(root._view.storage.caches.views._entries) < 20


@pytest.mark.parametrize("pattern", ['"red"', '"re*"', '""', "7", 'text::query("foxes -blue")'])
def test_a_negated_match_finds_what_the_match_does_not(pattern):
    titles = ["red fox", "blue fox", None, ["red", 1], {"text": "red"}, "hen"] * 10
    root = Dataset({"_id": f"{n:02}", "_type": "ab"[n % 4 == 0], "title": title} for n, title in enumerate(titles))
    assert "index (words)" in root.explain(f"*[!(title match {pattern})]")
    for dataset in (root, root.where('_id > "10"').without({"b": ["title"]})):
        for scope in ("true", '_type == "a"'):
            rows = dataset.query(f'*[{scope}]{{_id, "hit": title match {pattern}}}')
            missed = [row["_id"] for row in rows if not row["hit"]]
            assert dataset.query(f"*[{scope} && !(title match {pattern})]._id") == missed


@pytest.mark.parametrize(
    "derive",
    [
        lambda dataset: dataset.without({"*": "notes"}),
        lambda dataset: dataset.where_typed("person", "false"),
        lambda dataset: dataset.only_referenced("person"),
        lambda dataset: dataset.apply([], "mug"),
    ],
)
def test_a_string_in_place_of_a_list_is_refused_and_not_read_as_its_letters(derive):
    with pytest.raises(TypeError, match="not one string"):
        derive(shop())
