import pytest
from greenlet import getcurrent, greenlet

from vitrine_groq import Budget, Dataset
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
    [("n < $n", 7), ('_type == "a" && n < $n && n + cost > 3', 0), ("!defined(cost)", 2000), ("n != $n", 2000)],
)
def test_a_summary_reads_only_what_an_index_finds_for_the_filter(predicate, candidates):
    view = Dataset(DOCUMENTS).without({"*": ["cost"]}).where(predicate, {"n": 7}).adding("_url", "_id")
    assert len(view._view.candidates(Budget())) == candidates
    assert view.summary("ids", Ids) == view.query("*._id")


def test_a_match_on_a_small_type_indexes_no_words(monkeypatch):
    monkeypatch.setattr(words, "word_index", None)
    dataset = Dataset([*DOCUMENTS, *({"_id": f"f{n}", "_type": "faq", "text": f"word{n % 2}"} for n in range(30))])
    assert dataset.query('count(*[_type == "faq" && text match "word1"])') == 15
