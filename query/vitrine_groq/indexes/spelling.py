"""Mends slips of spelling in a search, from the words of the documents that one view shows.

The vocabulary may hold words of hidden documents. A word counts here only by the visible documents that have it, and
ties are settled by the words themselves, so hidden content changes no suggestion.
"""

from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

from vitrine_groq.budget import Budget
from vitrine_groq.indexes.bm25 import Corpus, RankedIndex
from vitrine_groq.text.languages import Language
from vitrine_groq.text.search_words import is_spaced_word, without_accents

MIN_LETTERS_FOR_ONE_SLIP, MIN_LETTERS_FOR_TWO_SLIPS, MAX_LETTERS = 4, 8, 40
_WORDS_AT_ONCE = 4096


def correction(word: str, index: RankedIndex, corpus: Corpus, language: Language, budget: Budget) -> str | None:
    """For a word that no document has in any form: the nearest that one has, and of those the commonest.

    A slip is a letter added, dropped or changed, or two swapped. Words with digits are codes, and are left alone.
    """
    if word in language.stop_words or not MIN_LETTERS_FOR_ONE_SLIP <= len(word) <= MAX_LETTERS:
        return None
    if not is_spaced_word(word) or corpus.holders(index.counts(language.stems([word])[0], language, budget)):
        return None
    most_slips = 2 if len(word) >= MIN_LETTERS_FOR_TWO_SLIPS else 1
    choices = []
    for batch in budget.batches(index.words(), _WORDS_AT_ONCE):
        near = extract(word, batch, scorer=OSA.distance, processor=without_accents, score_cutoff=most_slips, limit=None)
        for other, slips, _ in near:
            if is_spaced_word(other) and (holders := corpus.holders(index.counts_of_words([other], budget))):
                choices.append((slips, -holders, other))
    return min(choices)[2] if choices else None
