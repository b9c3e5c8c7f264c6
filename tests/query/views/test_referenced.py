from random import Random

import pytest

from vitrine_groq import Dataset


def document(name, kind, *targets, **fields):
    return {"_id": name, "_type": kind, "uses": [{"_ref": target} for target in targets]} | fields


def ids(dataset):
    return dataset.only_referenced(["asset"]).query("*._id")


class Ids:
    size = 0
    added = 0

    def __init__(self):
        self.ids = set()

    def add(self, document):
        assert document["_id"] not in self.ids
        self.ids.add(document["_id"])
        self.added += 1

    def remove(self, document):
        self.ids.remove(document["_id"])


def test_a_chain_must_start_at_another_type():
    chain = [document("page", "page", "video"), document("video", "asset", "poster"), document("poster", "asset")]
    circle = [document("x", "asset", "y"), document("y", "asset", "x", "y")]
    assert ids(Dataset(chain + circle)) == ["page", "poster", "video"]


def test_hiding_a_ref_uncovers_the_references_inside_its_object():
    def view(root):
        return root.without({"page": ["link._ref"]}).only_referenced(["asset"])

    root = Dataset([document("icon", "asset")])
    assert view(root).query("*._id") == []
    root = root.apply([document("page", "page", link={"_ref": "elsewhere", "icon": {"_ref": "icon"}})], [])
    assert view(root).query("*._id") == ["icon", "page"]


def test_a_write_updates_a_summary_without_a_pass():
    root = Dataset([document("photo", "asset"), *(document(f"page{number}", "page") for number in range(100))])
    assert root.only_referenced(["asset"]).summary("ids", Ids).added == 100
    root = root.apply([document("page0", "page", "photo")], [])
    summary = root.only_referenced(["asset"]).summary("ids", Ids)
    assert "photo" in summary.ids and summary.added == 102


@pytest.mark.parametrize("seed", range(20))
def test_queries_and_summaries_follow_any_writes(seed):
    random, names = Random(seed), list("abcdefghij")

    def any_document(name):
        kind, targets = random.choice(["page", "asset", "asset"]), random.sample(names, random.randrange(3))
        return document(name, kind, *targets, secret={"_ref": random.choice(names)}, live=random.random() < 0.8)

    stored = {name: any_document(name) for name in names}
    root = Dataset(stored.values())
    for _ in range(30):
        for _ in range(random.randrange(1, 3)):
            written, deleted = random.sample(names, 2)
            stored.pop(deleted, None)
            stored[written] = any_document(written)
            restored = {name: any_document(name) for name in random.sample(names, 2) if name not in stored}
            stored |= restored
            root = root.apply([stored[written], *restored.values()], [deleted])
        live = {name: each for name, each in stored.items() if each["live"]}
        expected = [name for name, each in live.items() if each["_type"] == "page"]
        for name in expected:
            expected += {use["_ref"] for use in live[name]["uses"]} & live.keys() - set(expected)
        view = root.where("live", trusted=True).without({"*": ["secret"]}).only_referenced(["asset"])
        assert view.query("*._id") == sorted(expected)
        unfiltered = root.only_referenced(["asset"])
        for query in (
            '*[_type == "page"]',
            '*[_type == "asset"]',
            '*[_type in ["asset", "page"] && live == true]',
            "*",
        ):
            assert unfiltered.query(f"count({query})") == len(unfiltered.query(query))
        assert view.summary("ids", Ids).ids == set(expected)
