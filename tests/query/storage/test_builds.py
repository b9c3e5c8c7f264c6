import re
from collections import Counter
from contextlib import suppress
from itertools import groupby

import pytest
from greenlet import getcurrent, greenlet

from vitrine_groq import Budget, Dataset, LimitError, TimeLimitError
from vitrine_groq.indexes import words as word_indexes
from vitrine_groq.indexes.packed_postings import Packer
from vitrine_groq.indexes.words import WordIndex
from vitrine_groq.planner.lookups import words

DOCUMENTS = [{"_id": f"d{number:04}", "_type": "ab"[number % 2], "n": number, "cost": 1} for number in range(2000)]


class Ids(list):
    size = 0

    def add(self, document):
        self.append(document["_id"])

    def remove(self, document):
        super().remove(document["_id"])


class Eager(Budget):
    """Pauses at every tick."""

    def __init__(self):
        super().__init__(pause=getcurrent().parent.switch)

    def tick(self):
        getcurrent().parent.switch()


def test_callers_at_later_revisions_wait_for_one_build_and_catch_it_up():
    builds, answers, callers, dataset = [], [], [], Dataset(DOCUMENTS)

    def ask(snapshot):
        answers.append(len(snapshot.summary("ids", lambda: builds.append(1) or Ids(), Eager())))

    for number in range(3):
        callers.append(greenlet(ask))
        callers[-1].switch(dataset)
        dataset = dataset.apply([], [f"d{number:04}"])
    while callers := [caller for caller in callers if not caller.dead]:
        for caller in callers:
            caller.switch()

    assert (len(builds), sorted(answers)) == (1, [1998, 1999, 2000])


@pytest.mark.parametrize(
    ("predicate", "candidates"),
    [
        ("n < $n", 7),
        ('_type == "a" && n < $n && n + cost > 3', 0),
        ("!defined(cost)", 2000),
        ("n != $n", 1999),
        ("n + $n > 0", 2000),
    ],
)
def test_a_summary_reads_only_what_an_index_finds_for_the_filter(predicate, candidates):
    view = Dataset(DOCUMENTS).without({"*": ["cost"]}).where(predicate, {"n": 7}).adding("_url", "_id")
    assert len(view._view.candidates(Budget())) == candidates
    assert view.summary("ids", Ids) == view.query("*._id")


def test_a_match_on_a_small_type_indexes_no_words(monkeypatch):
    monkeypatch.setattr(words, "word_index", None)
    dataset = Dataset([*DOCUMENTS, *({"_id": f"f{n}", "_type": "faq", "text": f"word{n % 2}"} for n in range(30))])
    assert dataset.query('count(*[_type == "faq" && text match "word1"])') == 15


class Timed(Budget):
    """Runs out of time after so many ticks."""

    def __init__(self, ticks):
        super().__init__(seconds=2)
        self.left = ticks

    def tick(self):
        self.left -= 1
        if self.left < 0:
            raise TimeLimitError("Narrow it with a filter.")


NOTES = [{"_id": f"d{number:04}", "text": f"fox w{number}", "notes": "x"} for number in range(2000)]
SEARCH = '* | score(@ match text::query("w7 badger"))[_score > 0][0...5]{_id, _score}'


@pytest.mark.parametrize(
    "view", [lambda root: root, lambda root: root.where("!defined(link->text)", trusted=True).without({"*": ["notes"]})]
)
def test_a_build_that_timed_out_says_how_far_it_is_and_goes_on_through_writes(view, monkeypatch):
    root, indexed, add = Dataset(NOTES), [], WordIndex.add
    monkeypatch.setattr(WordIndex, "add", lambda index, id, text: indexed.append((index, id)) or add(index, id, text))
    percents = []
    for number in range(40):
        try:
            answer = view(root).query(SEARCH, budget=Timed(1200))
            break
        except TimeLimitError as error:
            percents += re.findall(r"^The query ran past .* built \((\d+)% done\)\. Send the same query", str(error))
        root = root.apply([{"_id": f"d{number:04}", "text": "badger", "notes": "x"}], [])
        with suppress(TimeLimitError):
            root.continue_builds(Timed(1200))

    assert 0 < int(percents[0]) < int(percents[1]) < 100
    assert not root.has_unfinished_builds
    assert max(Counter(id for _, id in indexed if id > "d0100").values()) <= 1 + bool(view(root) is not root)
    assert answer == Dataset(view(root).documents()).query(SEARCH)


def test_work_for_a_callers_own_filter_does_not_go_on_in_the_background():
    root = Dataset(DOCUMENTS)
    with pytest.raises(TimeLimitError, match="Narrow it"):
        root.where("count(string::split(_id, '')) > 1").query("count(*)", budget=Timed(100))
    assert not root.has_unfinished_builds


def test_a_filter_that_failed_on_one_revision_works_once_the_document_is_gone():
    bomb = '_id != "bomb" || defined({"s": _id}' + '{"s": s + s}' * 40 + ".s)"
    root = Dataset([*DOCUMENTS[:5], {"_id": "bomb"}])
    with pytest.raises(LimitError):
        root.where(bomb, trusted=True).summary("ids", Ids)
    assert len(root.apply([], ["bomb"]).where(bomb, trusted=True).summary("ids", Ids)) == 5


def test_a_long_document_is_indexed_in_short_steps(monkeypatch):
    events = []

    class Watching(Budget):
        def tick(self):
            events.append(0)

    def noted(text, *_):
        events.append(len(text))

    cut, add = word_indexes.keys_of_text, Packer.add
    monkeypatch.setattr(word_indexes, "keys_of_text", lambda *arguments: noted(*arguments) or cut(*arguments))
    monkeypatch.setattr(Packer, "add", lambda packer, row, text: noted(text) or add(packer, row, text))
    root = Dataset([{"_id": "long", "text": "red fox " * 50_000}])
    assert root.query('*[text match "fox"]._id', budget=Watching()) == ["long"]
    for text in ("blue hen ", "grey owl "):
        root = root.apply([{"_id": "long", "text": text * 50_000}], [])
        assert root.query('*[text match "fox"]._id', budget=Watching()) == []
    assert sum(events) > 10**6
    assert max(sum(between) for _, between in groupby(events, bool)) < 50_000


def test_a_large_write_pauses_and_leaves_no_trace_if_it_is_stopped():
    root = Dataset(DOCUMENTS)
    ids = root.summary("ids", Ids)
    with pytest.raises(TimeLimitError):
        root.apply([{**document, "n": 0} for document in DOCUMENTS], [], Timed(30))
    assert root.apply([], ["d0000"]).summary("ids", Ids) is ids
    assert root.query("count(*[n == 0])") == 1


def test_a_stopped_build_keeps_its_own_list_of_documents():
    root = Dataset(DOCUMENTS)
    root.query('count(*[_type == "a"])')
    root = root.apply([], ["d0000"])  # From here on, the index of types edits its list of ids in place.
    root.query('count(*[_type == "a"])')
    root.explain(query := '*[_type == "a" && n == 2]')  # compiles it, which would take ticks
    with pytest.raises(TimeLimitError):
        root.query(query, budget=Timed(8))
    assert root.has_unfinished_builds
    root = root.apply([], ["d0002"])
    root.query('count(*[_type == "a"])')
    assert root.query('count(*[_type == "a" && n >= 0])') == 998


@pytest.mark.parametrize("pauses", range(1, 40, 3))
def test_a_background_build_reads_its_own_revision_while_others_read_later_ones(pauses):
    def view(dataset):
        return dataset.without({"*": ["cost"]})

    class Costs(Counter):
        size = 0

        def add(self, document):
            self[document["n"]] += 1

        def remove(self, document):
            self[document["n"]] -= 1

    root = Dataset(DOCUMENTS[:20])
    with pytest.raises(TimeLimitError):
        view(root).summary("costs", Costs, Timed(3))
    background = greenlet(lambda dataset: dataset.continue_builds(Eager()))
    for _ in range(pauses):
        background.switch(root)
    root = root.apply([{**document, "n": -1} for document in DOCUMENTS[:20]], [])
    view(root).get("d0000")
    while not background.dead:
        background.switch()
    assert view(root).query("array::unique(*{n}.n)") == [-1]
    assert {n: count for n, count in view(root).summary("costs", Costs).items() if count} == {-1: 20}
