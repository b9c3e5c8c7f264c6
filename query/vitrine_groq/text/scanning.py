"""Plain `match` over a batch of values with no index. It looks for each word's letters, and cuts no text into words."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import compress

from vitrine_groq.budget import Budget
from vitrine_groq.text.matching import Pattern, chunks_of, wildcard_test
from vitrine_groq.text.words import MAX_WORD_LENGTH, fold, words
from vitrine_groq.values import Value

# Past these, making a regular expression for each word would cost more than it saves.
_MIN_VALUES, _MAX_TERMS, _MAX_TERM_LENGTH = 8, 8, 64
_MAX_STRINGS = 32  # in an array that is joined into one text
_MAX_JOINED_LENGTH = 2048
_CHARACTERS_AT_ONCE = 2**17

Test = Callable[[list[str], Budget], list[bool]]
"""Says which of these folded texts have one word of a pattern."""


def matches_each(pattern: Pattern, values: list[Value], budget: Budget) -> list[bool]:
    """The same as `pattern.matches` for each value."""
    is_worth_it = len(values) >= _MIN_VALUES and 0 < len(pattern.words) + len(pattern.wildcards) <= _MAX_TERMS
    # The longest word goes first, since it is likely to be the rarest.
    terms = sorted([*pattern.words, *pattern.wildcards], key=len, reverse=True) if is_worth_it else []
    if not terms or len(terms[0]) > _MAX_TERM_LENGTH:
        return [pattern.matches(value, budget) for value in values]
    first, *others = tests = list(map(_test_for, terms))
    verdicts: list[bool] = []
    for part in _parts([value if type(value) is str else _as_text(value) for value in values]):
        budget.tick()
        if len(part) == 1 and (type(part[0]) is not str or len(part[0]) > MAX_WORD_LENGTH):
            verdicts.append(_large_value_passes(part[0], tests, budget))
            continue
        texts = list(map(str.lower if all(map(str.isascii, part)) else fold, part))
        found = first(texts, budget)
        for test in others:
            again = iter(test(list(compress(texts, found)), budget))
            found = [verdict and next(again) for verdict in found]
        verdicts += found
    return verdicts


def _large_value_passes(value: Value, tests: list[Test], budget: Budget) -> bool:
    for text in map(fold, chunks_of(value, budget)):
        if not (tests := [test for test in tests if not test([text], budget)[0]]):
            return True
    return False


def _as_text(value: Value) -> Value:
    """What `match` reads of a value that is no string. A large array stays as it is."""
    if type(value) is not list:
        return ""
    if len(value) > _MAX_STRINGS:
        return value
    strings = [item for item in value if type(item) is str]
    return "\n".join(strings) if sum(map(len, strings)) <= _MAX_JOINED_LENGTH else value


def _parts(texts: list[Value]) -> Iterator[list[Value]]:
    """Runs of texts that take about a millisecond. An array, or a very long text, comes by itself."""
    if list not in set(map(type, texts)) and sum(map(len, texts)) <= MAX_WORD_LENGTH:
        yield texts
        return
    part: list[Value] = []
    length = 0
    for text in texts:
        is_alone = type(text) is list or len(text) > MAX_WORD_LENGTH
        if part and (is_alone or length > _CHARACTERS_AT_ONCE):
            yield part
            part, length = [], 0
        part.append(text)
        length += _CHARACTERS_AT_ONCE + 1 if is_alone else len(text)
    yield part


@lru_cache(maxsize=256)
def _test_for(term: str) -> Test:
    pieces = term.split("*")
    letters = pieces[0] or max(pieces, key=len)
    expression = escaped = re.escape(letters)
    # The letters come first, so that `re` can skip to them. Only ASCII neighbours are ruled out here.
    if pieces[0] and letters[0].isascii():
        expression += rf"(?<![a-z0-9_]{escaped})(?<![a-z0-9_][.']{escaped})"
    if len(pieces) == 1 and letters[-1].isascii():
        expression += r"(?![.']?[a-z0-9_])"
    search = re.compile(expression).search
    fits = wildcard_test(term) if len(pieces) > 1 else term.__eq__
    is_exact_in_ascii = bool(pieces[0]) and not any(pieces[1:]) and not letters.endswith((".", "'"))

    def has_word(text: str, budget: Budget) -> bool:
        """Cuts only the stretch between the spaces around each place where the letters are."""
        end = 0
        while end < len(text) and (found := search(text, end)):
            budget.tick()
            start, end = text.rfind(" ", 0, found.start()) + 1, text.find(" ", found.end()) + 1 or len(text)
            if any(map(fits, words(text[start:end]))):
                return True
        return False

    def test(texts: list[str], budget: Budget) -> list[bool]:
        return [
            letters in text
            and (search(text) is not None if is_exact_in_ascii and text.isascii() else has_word(text, budget))
            for text in texts
        ]

    return test
