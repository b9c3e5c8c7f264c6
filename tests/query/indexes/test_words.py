import gc
import random
import tracemalloc
from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from vitrine_groq import Budget
from vitrine_groq.indexes import packed_postings
from vitrine_groq.indexes.words import WordIndex
from vitrine_groq.text.languages import language_named
from vitrine_groq.text.search_words import search_words
from vitrine_groq.text.words import words

PIECES = [*"aB1_ .'’-=\n\0\xad\u0338é東京ｶﾞ，🍕\ud800", "fifteen_letters", "eight_ch", " fox "]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def indexed(contents):
    index = WordIndex()
    for steps in (index.load(list(map(str, range(len(contents)))), contents), index.finish()):
        list(steps)
    return index


@given(st.lists(texts, max_size=12), st.lists(st.tuples(st.integers(0, 14), texts), max_size=4))
@example(["fox " * 70_000, "fifteen_letters fifteen_lettersa fifteen_lettersb"] * 2, [(0, "hen " * 9000), (0, "owl")])
def test_the_index_holds_exactly_the_words_of_each_text_in_bulk_and_after_edits(contents, edits):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packed_postings, "BATCH_CHARACTERS", 100)
        index = indexed(contents)
    current = {str(number): text for number, text in enumerate(contents)}
    for number, text in edits:
        list(index.remove(name := str(number), current.get(name, "")))
        list(index.add(name, text))
        current[name] = text
    ranked, matched = ({name: Counter() for name in current} for _ in range(2))
    for word in index.vocabulary.words:
        for row, repeats in zip(*index.counts_of_words([word], Budget()), strict=True):
            ranked[index.ids[row]][word] = repeats
        for row in index.holding([word], Budget()):
            matched[index.ids[row]][word] = 1
    assert ranked == {name: Counter(search_words(text)) for name, text in current.items()}
    assert matched == {name: Counter(set(words(text))) for name, text in current.items()}
    assert list(index.lengths) == [ranked[name].total() for name in index.ids]


@pytest.mark.parametrize("letters", ["abcdefghij", "éèàçüöñøåæ", "的一是不了人我在有他"])
def test_its_size_is_about_the_memory_that_it_holds(letters):
    rng, language = random.Random(1), language_named("english")
    known = ["".join(rng.choices(letters, k=7)) for _ in range(3000)]
    contents = [" ".join(rng.choices(known, k=30)) for _ in range(300)]

    def used(texts):
        index = indexed(texts)
        index.vocabulary.starting_with("a", Budget())
        for stem in language.stems(index.vocabulary.words[:200]):
            index.counts(stem, language, Budget())
        return index

    used(contents[:1])  # which imports what it needs
    tracemalloc.start()
    index = used(contents)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 0.9 * held < index.size < 2 * held
