"""After a write, a filter with `->` or `*` tests again only the documents that the write can affect."""

import json

import pytest

from tests.query.chance import PARAMS, Chance
from tests.query.test_properties import NOW, Census, seeds
from vitrine_groq import Dataset
from vitrine_groq.views.layers import Where


def ref(name, **more):
    return {"_ref": name, **more}


def post(number, **fields):
    return {"_id": f"post{number}", "_type": "post", "author": ref(f"author{number % 3}"), **fields}


def author(number, **fields):
    return {"_id": f"author{number}", "_type": "author", "active": True, "team": ref(f"team{number % 2}"), **fields}


def team(number, **fields):
    return {"_id": f"team{number}", "_type": "team", "active": True, **fields}


DOCUMENTS = [*map(post, range(6)), *map(author, range(3)), *map(team, range(2))]
DOCUMENTS += [post(6, author=ref("nobody", deputy=ref("author1")))]
EVERYTHING = " ".join(document["_id"] for document in DOCUMENTS)
OF_ACTIVE_AUTHORS = 'author._ref in *[_type == "author" && active]._id'


@pytest.mark.parametrize(
    ("predicate", "written", "tested_again"),
    [
        ("author->active", post(0, title="New"), "post0"),
        ("author->active", author(0, active=False), "author0 post0 post3"),
        ("author.deputy->active", author(1, active=False), "author1 post1 post4 post6"),
        ("author->team->active", team(1, active=False), "team1 author1 post1 post4 post6"),
        (OF_ACTIVE_AUTHORS, post(0, author=None), "post0"),
        (OF_ACTIVE_AUTHORS, author(0, active=False), EVERYTHING),
        ('*[_id == "team0"][0].active', team(1, active=False), "team1"),
        ('*[_id == "author0"][0].team->active', team(0, active=False), EVERYTHING),
        ("count(*[references(^._id)]) > 2", post(0, author=ref("author1")), "post0 author0 author1"),
        ('count(*[_type == "post" && author._ref == ^._id]) > 1', post(2, author=None), "post2 author2"),
        ("count(*[references(^.author._ref)]) > 2", post(0, author=ref("author1")), EVERYTHING),
        ('author{"n": count(*[references(^._id)])}.n == 0', post(0, author=None), EVERYTHING),
        ('{"_ref": "team0"}->active', team(0, active=False), EVERYTHING),
        ("$link->active", team(0, active=False), EVERYTHING),
    ],
)
def test_which_documents_are_tested_again(predicate, written, tested_again, monkeypatch):
    def shown(root):
        return root.where(predicate, {"link": ref("team0")} if "$" in predicate else {}, trusted=True).query("*._id")

    root, tested, opened = Dataset(DOCUMENTS), [], Where.open
    shown(root)
    root = root.apply([written], [])
    expected = shown(Dataset(root.documents()))

    def watched(*arguments):
        derive = opened(*arguments)
        return lambda documents: tested.extend(each["_id"] for each in documents) or derive(documents)

    monkeypatch.setattr(Where, "open", watched)
    assert shown(root) == expected
    assert sorted(tested) == sorted(tested_again.split())


def test_a_sub_query_sees_a_written_document_without_its_hidden_fields():
    def shown(root):
        return (
            root.without({"*": ["active"]}).where('count(*[_type == "team" && !defined(active)]) > 2').query("count(*)")
        )

    root = Dataset(DOCUMENTS)
    assert shown(root) == 0
    assert shown(root.apply([team(2)], [])) == len(DOCUMENTS) + 1


@pytest.mark.parametrize("name", ["_type", "_id"])
def test_a_sub_query_does_not_see_a_hidden_id_or_type_inside_a_written_document(name):
    def shown(root):
        predicate = f'count(*[_type == "team" && defined(lock) && !defined(lock.{name})]) == 0'
        return root.without({"team": [f"lock.{name}"]}).where(predicate, trusted=True).query("count(*)")

    root = Dataset(DOCUMENTS)
    assert shown(root) == len(DOCUMENTS)
    assert shown(root.apply([team(2, lock={name: "hidden"})], [])) == 0


@seeds
def test_after_small_writes_such_a_filter_keeps_what_a_fresh_one_would(seed):
    chance = Chance(seed)

    def predicate():
        inner = chance.choice(["references(^._id)", "link._ref == ^._id", "a == ^.a", '_id == "d1"', "link->a == 1"])
        return chance.one(
            lambda: (
                f"{chance.choice(['link', 'link->link', 'box.link', 'links[0]'])}->{chance.path()} != {chance.fixed(0)}"
            ),
            lambda: f"count(links[@->{chance.path()} == {chance.fixed(0)}]) == 0",
            lambda: f"count(*[{inner} && {chance.condition(0)}]) % 2 == 0",
            lambda: f'count(*[_type == "tag" && {inner}].link->a[]) == 0 || defined(*[{inner}][0].link->b)',
            lambda: f"!({chance.condition(1)})",
        )

    for _ in range(2):
        before, texts, trusted = chance.view(NOW), [predicate(), predicate()], chance.random() < 0.5
        root = Dataset(chance.documents())

        def contents(dataset, before=before, texts=texts, trusted=trusted):
            for text in texts:
                dataset = before(dataset).where(text, PARAMS, now=NOW, trusted=trusted)
            return json.dumps(dataset.query("*")), +dataset.summary("census", Census).seen

        for _ in range(5):
            earlier, root = root, root.apply(chance.several(chance.document, 0, 2), chance.several(chance.id, 0, 1))
            for dataset in (root, earlier)[: chance.randint(1, 2)]:
                assert contents(dataset) == contents(Dataset(dataset.documents())), texts
