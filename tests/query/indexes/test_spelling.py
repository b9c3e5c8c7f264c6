import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.query.text.test_ranking import notes
from vitrine_groq import Dataset


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("nozle", "nozzle"),
        ("nozlze", "nozzle"),
        ("turbolence", "turbulence"),
        ("terbulance", "turbulence"),
        ("nuzle", None),  # two slips in a short word
        ("nozzles", None),  # a form of a word that is there
        ("wint", "wind"),  # in more documents than "wing"
        ("brulle", "brûlée"),
        ("jat", None),
        ("x2001", None),
        ("wher", "where"),
        ("when", None),
    ],
)
def test_a_word_that_no_document_has_is_mended(typed, meant):
    dataset = notes("nozzle jet turbulence x2000", "wing wing wing wren", "wind where", "wind brûlée")
    assert dataset.corrections([typed]).get(typed) == meant


def test_hidden_words_are_not_suggested_and_do_not_count_as_known():
    root = Dataset([{"_id": "a", "text": "merger", "notes": "layoffs"}, {"_id": "b", "text": "merged mercer"}])
    assert root.corrections(["layofs", "mercer"]) == {"layofs": "layoffs"}
    view = root.where('_id == "a"').without({"*": ["notes"]})
    assert view.corrections(["layofs", "mercer"]) == {"mercer": "merger"}


near_words = st.text("abc", min_size=4, max_size=5)
texts = st.lists(near_words, max_size=4).map(" ".join)


@given(st.lists(st.tuples(texts, texts, st.booleans()), max_size=12), st.lists(near_words, max_size=5), texts)
def test_a_view_suggests_what_a_dataset_of_its_documents_would(rows, typed, edit):
    root = Dataset(
        {"_id": f"d{n}", "text": text, "notes": more, "shown": shown} for n, (text, more, shown) in enumerate(rows)
    )
    for _ in range(2):
        for view in (root, root.where("shown"), root.where("shown").without({"*": ["notes"]})):
            assert view.corrections(typed) == Dataset(view.documents()).corrections(typed)
        root = root.apply([{"_id": "d0", "text": edit, "shown": True}], ["d1"])
