import math

import bm25s
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vitrine_groq import Dataset, QueryError
from vitrine_groq.indexes.bm25 import K1
from vitrine_groq.indexes.words import WordIndex


def notes(*texts, **options):
    return Dataset([{"_id": f"n{n}", "_type": "note", "text": text} for n, text in enumerate(texts)], **options)


def scores(dataset, arguments, params=None, **options):
    rows = dataset.query(f"* | score({arguments}) {{_id, _score}}", params, **options)
    return {row["_id"]: row["_score"] for row in rows}


def block(*spans):
    return {"_type": "block", "style": "normal", "children": [{"_type": "span", "text": text} for text in spans]}


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("runs", [0, 1]),
        ("fox badger", [0, 1, 2]),
        ("what is the badger", [2]),
        ("to be", [3]),
        ('"red fox"', [0]),
        ("“red foxes” badger", [0]),
        ("„red foxes“ or „the red“", [0]),
        ("bad*", [2]),
        ("fox -slowly", [0]),
        ("fox -slow*", [0]),
        ('fox -"red fox"', [1]),
        ("red-badger", [0, 1, 2]),
        ('"red fox', [0, 1]),
        ("-fox", []),
        ("", []),
        (None, []),
    ],
)
def test_the_search_language_means_the_same_in_a_score_a_filter_and_a_projection(search, expected):
    dataset = notes("The red fox is running", "A fox, red and tired, runs slowly", "The badger", "To be or not", None)
    ids = [f"n{number}" for number in expected]
    params = {"q": search}
    assert sorted(dataset.query("* | score(text match text::query($q)) [_score > 0] [0...9]._id", params)) == ids
    assert dataset.query("*[text match text::query($q)]._id", params) == ids
    assert dataset.query('*{_id, "hit": text match text::query($q)}[hit]._id', params) == ids


def test_scores_are_those_of_bm25s():
    texts = ["fox fox dog", "fox cat cat cat bird", "dog", "bird bird owl hen", "hen fox dog cat owl elk"]
    reference = bm25s.BM25()
    reference.index([text.split() for text in texts], show_progress=False)
    found = scores(notes(*texts), 'text match text::query("fox owl")')
    expected = reference.get_scores(["fox", "owl"]) * (K1 + 1)  # a constant that it leaves out
    assert [found[f"n{number}"] for number in range(5)] == pytest.approx(expected.tolist(), rel=1e-5)


def test_plain_match_does_not_stem():
    assert notes("running").query('count(*[text match "runs"])') == 0


def test_the_language_is_the_datasets():
    query = '*[text match text::query("die Katzen")]._id'
    assert notes("Katze", "die Maus", language="german").query(query) == ["n0"]
    assert notes("Katze", "die Maus").query(query) == ["n1"]


def test_ranking_reads_objects_and_portable_text_but_not_their_structure():
    dataset = notes([block("An un", "usual fox")], {"seo": {"title": "fox"}, "_ref": "badger"})
    assert dataset.query('*[@ match text::query("fox")]._id') == ["n0", "n1"]
    assert dataset.query("*[text match text::query($q)]._id", {"q": '"unusual fox"'}) == ["n0"]
    assert dataset.query('*[@ match text::query("normal span badger note")]') == []
    assert dataset.query('*[text match "fox"]') == []


def test_a_phrase_does_not_run_from_one_string_into_the_next():
    assert notes(["red", "fox"]).query("*[text match text::query($q)]", {"q": '"red fox"'}) == []


def test_text_behind_a_reference_is_ranked():
    authors = [
        {"_id": "ann", "name": "Ann Fox"},
        {"_id": "bob", "name": "Bob Fox of Foxes"},
        {"_id": "cy", "name": "Cy"},
    ]
    posts = [{"_id": f"by-{author['_id']}", "_type": "post", "author": {"_ref": author["_id"]}} for author in authors]
    query = '*[_type == "post"] | score(author->name match text::query("fox")) [_score > 0]._id'
    assert Dataset(authors + posts).query(query) == ["by-bob", "by-ann"]


def test_boost_adds_to_a_condition_and_multiplies_a_relevance():
    dataset = notes("fox", "dog")
    plain = scores(dataset, 'text match text::query("fox")')["n0"]
    assert scores(dataset, 'boost(text == "fox", 10)') == {"n0": 11, "n1": 0}
    assert scores(dataset, 'boost(text match text::query("fox"), 3)') == {"n0": plain * 3, "n1": 0}


def test_a_search_may_come_from_an_outer_document_but_not_from_the_ranked_one():
    dataset = notes("red fox", "grey fox", "owl")
    related = '*[0]{"ids": *[_id != ^._id] | score(text match text::query(^.text)) [_score > 0] [0...2]._id}'
    assert dataset.query(related) == {"ids": ["n1"]}
    with pytest.raises(QueryError, match="cannot depend on the document"):
        scores(dataset, "text match text::query(text)")


def test_any_array_of_objects_can_be_ranked():
    query = '[{"_id": "n0", "text": "owl"}, {"text": "foxes"}] | score(text match text::query("fox")) [_score > 0].text'
    assert notes("fox").query(query) == ["foxes"]


def by_id(**nearness):
    return lambda text, documents, budget: [nearness[document["_id"]] for document in documents]


def test_semantic_similarity_needs_a_model():
    with pytest.raises(QueryError, match="not enabled"):
        scores(notes("fox"), 'text::semanticSimilarity("fox")')


def test_semantic_similarity_alone_is_the_score():
    found = scores(notes("a", "b"), 'text::semanticSimilarity("fox")', similarity=by_id(n0=0.25, n1=0.5))
    assert list(found.items()) == [("n1", 0.5), ("n0", 0.25)]


def test_together_each_signal_gives_its_best_row_one_point():
    dataset = notes("rare fox", "dog", "cat", *["filler"] * 50)
    similarity = by_id(**{f"n{n}": 0.75 for n in range(53)} | {"n1": 0.875, "n2": 0.8125})
    both = 'text match text::query("rare fox"), text::semanticSimilarity("rare fox")'
    assert list(scores(dataset, both, similarity=similarity).values())[:4] == [1, 1, 0.5, 0]


WORDS = ["fox", "foxes", "dog", "red", "the", "run", "running"]
texts = st.lists(st.sampled_from(WORDS), max_size=5).map(" ".join)
documents = st.fixed_dictionaries(
    {"_id": st.integers(0, 40).map("d{}".format), "_type": st.sampled_from("ab"), "rank": st.integers(0, 2)},
    optional={"title": texts, "body": texts | st.lists(texts | st.none() | texts.map(block), max_size=2)},
)
searches = st.lists(st.sampled_from([*WORDS, "fo*", "-dog", '"red fox"', '-"the dog"']), min_size=1, max_size=3)
RANKINGS = [
    "[title, body] match text::query($q)",
    "boost(title match text::query($q), 3), body match text::query($q)",
    'boost(_type == "a" && title match text::query($q), 2), @ match text::query($q) || rank == 1',
    "boost(title match text::query($q), -1), body match text::query($q)",
    "true && true, title match text::query($q)",
    "title match $q, body match text::query($q)",
]


def distinct(found):
    return {document["_id"]: document for document in found}


@given(
    st.lists(documents, min_size=10, max_size=40),
    searches.map(" ".join),
    st.sampled_from(RANKINGS),
    st.sampled_from(["*", '*[_type == "a"]', "*[rank > 0 && body match text::query($q)]"]),
    st.sampled_from(["", "[_score > 0]", "| order(_score desc, rank desc)", "| order(_score asc)", "{_id, _score}"]),
    st.integers(0, 2),
    st.integers(1, 4),
)
def test_the_best_few_are_the_start_of_the_whole_ranking(found, search, ranking, base, then, start, count):
    dataset = Dataset(distinct(found).values())
    query = f"{base} | score({ranking}) {then}"
    whole = dataset.query(query, {"q": search})
    assert dataset.query(f"{query} [{start}...{start + count}]", {"q": search}) == whole[start : start + count]


@given(st.lists(documents, max_size=20), st.sampled_from(["fox", "fo* dog", "*", "r*n*", "red the"]), searches)
def test_the_index_finds_what_reading_each_document_finds(found, pattern, search):
    dataset = Dataset(distinct(found).values())
    params = {"pattern": pattern, "q": " ".join(search)}
    for condition in ("[title, body] match $pattern", "body match $pattern", "body match text::query($q)"):
        one_by_one = [row["_id"] for row in dataset.query(f'*{{_id, "hit": {condition}}}', params) if row["hit"]]
        assert dataset.query(f"*[{condition}]._id", params) == one_by_one


@given(
    st.lists(documents, max_size=15),
    st.lists(st.tuples(st.lists(documents, max_size=3), st.lists(documents, max_size=2), st.booleans()), max_size=4),
    searches.map(" ".join),
)
def test_after_edits_a_view_scores_like_a_fresh_dataset_of_what_it_shows(first, edits, search):
    def answers(dataset):
        return [scores(dataset, ranking, {"q": search}) for ranking in RANKINGS[:3]]

    def check(root):
        for view in (root, root.where("rank > 0"), root.where("rank < 2").without({"a": ["title"]})):
            assert answers(view) == answers(Dataset(list(view.documents())))

    dataset = Dataset(distinct(first).values())
    check(dataset)
    for upserts, deletes, while_read in edits:
        change = (distinct(upserts).values(), distinct(deletes).keys() - distinct(upserts).keys())
        if while_read:
            with (before := dataset).reading():
                dataset = before.apply(*change)
                check(before)
        else:
            dataset = dataset.apply(*change)
        check(dataset)


def test_match_and_ranking_share_one_index_and_an_edit_touches_only_its_document(monkeypatch):
    dataset = notes(*["red fox"] * 300)
    assert dataset.query('count(*[text match "fox"])') == 300
    added = []
    add = WordIndex.add
    monkeypatch.setattr(WordIndex, "add", lambda index, id, value: added.append(id) or add(index, id, value))
    query = '* | score(text match text::query("badgers")) [_score > 0] [0...3]{_id, _score}'
    assert dataset.where('_id != "n1"').query(query) == []
    dataset = dataset.apply([{"_id": "n7", "_type": "note", "text": "grey badger"}], [])
    rarity = math.log(1 + 298.5 / 1.5)
    assert dataset.where('_id != "n1"').query(query) == [{"_id": "n7", "_score": pytest.approx(rarity)}]
    assert added == ["n7"]


def test_a_view_shares_the_index_unless_it_hides_text_that_the_index_has_read(monkeypatch):
    dataset = notes([block("red fox"), {"_type": "image", "credit": "fox photos"}])
    query = "count(*[@ match text::query($q)] | score(@ match text::query($q)) [_score > 0])"
    assert dataset.query(query, {"q": "photos"}) == 1
    assert dataset.without({"*": ["credit"]}).query(query, {"q": "photos"}) == 0
    monkeypatch.delattr(WordIndex, "add")
    assert dataset.without({"*": ["cost"]}).adding("_url", "_id").query(query, {"q": "photos"}) == 1


def test_a_search_in_a_filter_uses_the_index():
    assert "index (words)" in notes().explain('*[text match text::query("fox")]')
