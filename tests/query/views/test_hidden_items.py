import pytest

from vitrine_groq import Dataset

DE, EN = {"language": "de", "text": "Hallo"}, {"language": "en", "text": "Hello"}


def shown(hidden, **fields):
    document = Dataset([{"_id": "a", "_type": "author", **fields}]).without(hidden).get("a")
    return {name: value for name, value in document.items() if name not in ("_id", "_type")}


@pytest.mark.parametrize(
    ("stored", "left"),
    [
        ([EN, DE, EN], {"bio": [DE]}),
        ([EN], {"bio": []}),
        ([DE, {"text": "No language"}, "text", None, [EN]], {"bio": [DE]}),
        (DE, {"bio": DE}),
        (EN, {}),
        ("Hello", {}),
    ],
)
def test_the_items_that_pass_the_filter_are_hidden(stored, left):
    assert shown({"author": ['bio[language != "de"]']}, bio=stored) == left


def test_a_filter_passes_through_arrays_of_arrays_and_keeps_what_gives_null():
    assert shown({"author": ["rows[@ > 1]"]}, rows=[[1, 2], 3, "x"]) == {"rows": [[1], "x"]}


def test_a_filter_sees_what_other_paths_hide():
    hidden = {"author": ["bio.language", 'bio.tags[@ == "x"]', 'bio[language == "en" || "x" in tags]']}
    assert shown(hidden, bio=[EN, DE, DE | {"tags": ["x"]}]) == {"bio": [{"text": "Hallo"}]}


@pytest.mark.parametrize(
    ("hidden", "top", "nested"),
    [
        ({"*": ['bio[language == "en"]']}, [], []),
        ({"*": ['team[].bio[language == "en"]'], "author": ["x[y]"]}, [EN], []),
        ({"author": ['bio[language == "en"]']}, [], [EN]),
        ({"post": ['bio[language == "en"]']}, [EN], [EN]),
    ],
)
def test_only_a_bare_name_under_every_type_applies_at_any_depth(hidden, top, nested):
    assert shown(hidden, bio=[EN], team=[{"bio": [EN]}]) == {"bio": top, "team": [{"bio": nested}]}


def test_a_document_that_loses_nothing_is_not_copied():
    document = {"_id": "a", "_type": "author", "bio": [DE]}
    assert Dataset([document]).without({"*": ['bio[language != "de"]']}).get("a") is document


@pytest.mark.parametrize("order", [["notes", "bio"], ["bio", "notes"]])
def test_each_filter_compares_with_its_own_constants(order):
    hidden = {"*": ['notes[text match "hello"]', 'bio[!(language in ["de", "fr"])]']}
    assert shown(hidden, **dict.fromkeys(order, (DE, EN))) == {"notes": [DE], "bio": [DE]}
