"""The language of text::query(): words, "quoted phrases", prefix* and -excluded."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from vitrine_groq.budget import Budget
from vitrine_groq.text.languages import Language
from vitrine_groq.text.passages import each_passage
from vitrine_groq.text.words import MAX_WORD_LENGTH, chunks, words

_WORD_BYTES = 200  # about what a search takes for each of its words

_CLAUSE = re.compile(r'((?<!\S)-)?(?:"([^"]*+)"|([^\s"]++))')
_OPERATOR = re.compile(r'["*]|(?<!\S)-')


@dataclass(frozen=True, slots=True)
class Prefix:
    letters: str


Term = str | Prefix  # a plain string is a stem
Phrase = tuple[str, ...]  # stems that must follow one another


@dataclass(slots=True)
class Keywords:
    language: Language
    terms: list[Term]  # what earns a score; a text needs one of them
    phrases: list[Phrase]  # a text needs all of these
    excluded_terms: list[Term]
    excluded_phrases: list[Phrase]

    @property
    def has_phrases(self) -> bool:
        return bool(self.phrases or self.excluded_phrases)

    @property
    def phrase_stems(self) -> set[str]:
        return {stem for phrase in self.phrases for stem in phrase}

    def matches(self, value: object, budget: Budget) -> bool:
        """`value match text::query(...)`, without an index."""
        has_term = False
        unsaid = self.phrases
        for found, said in self._chunks(value, budget):
            stems = set(self.language.stems(found))
            if any(_has(term, found, stems) for term in budget.paced(self.excluded_terms, 1)):
                return False
            if any(_spaced(phrase) in said for phrase in budget.paced(self.excluded_phrases, 1)):
                return False
            has_term = has_term or any(_has(term, found, stems) for term in budget.paced(self.terms, 1))
            unsaid = [phrase for phrase in budget.paced(unsaid, 1) if _spaced(phrase) not in said]
        return has_term and not unsaid

    def _chunks(self, value: object, budget: Budget) -> Iterator[tuple[list[str], str]]:
        """The text in parts: for each, its distinct words, and its stems in order, in which to find phrases."""
        overlap = max(map(len, budget.paced(self.phrases + self.excluded_phrases)), default=0)
        found: set[str] = set()
        lines: list[str] = []
        count = 0
        for passage in each_passage(value, set(), budget.tick):
            stems: list[str] = []
            for chunk in chunks(passage, budget):
                cut = words(chunk)
                found.update(cut)
                if overlap:  # A phrase may begin in the chunk before.
                    stems = stems[-overlap:] + self.language.stems(cut)
                    lines.append(_spaced(stems))
                if (count := count + len(chunk)) > MAX_WORD_LENGTH:
                    yield list(found), "\n".join(lines)
                    found, lines, count = set(), [], 0
        yield list(found), "\n".join(lines)


def _has(term: Term, found: list[str], stems: set[str]) -> bool:
    return term in stems if isinstance(term, str) else any(word.startswith(term.letters) for word in found)


def keywords_of(value: object, language: Language, budget: Budget) -> Keywords:
    """Reads the argument of text::query(). Anything but a string matches nothing."""
    text = value.replace("“", '"').replace("”", '"') if isinstance(value, str) else ""
    keywords = Keywords(language, [], [], [], [])
    wanted: dict[str, None] = {}
    prefixes: list[Term] = []

    def stems(found: Iterable[str]) -> list[str]:
        return [stem for batch in budget.batches(found, 1024) for stem in language.stems(batch)]

    has_operators = any(map(_OPERATOR.search, chunks(text, budget)))
    for minus, quoted, bare in map(re.Match.groups, _CLAUSE.finditer(text)) if has_operators else [(None, None, text)]:
        found: list[str] = []
        for chunk in chunks(quoted or bare or "", budget):
            found += (more := words(chunk))
            budget.spend(_WORD_BYTES * len(more))
        budget.tick()
        if not found:
            continue
        is_prefix = bare is not None and bare.rstrip(".,;:!?)").endswith("*")
        if minus and is_prefix:
            keywords.excluded_terms.append(Prefix(found[-1]))
        elif minus and len(found) == 1:
            keywords.excluded_terms += stems(found)
        elif minus:
            keywords.excluded_phrases.append(tuple(stems(found)))
        else:
            if is_prefix:
                prefixes.append(Prefix(found.pop()))
            elif quoted:
                keywords.phrases.append(tuple(stems(found)))
            wanted.update(dict.fromkeys(budget.paced(found, 4096)))
    significant = [word for word in budget.paced(wanted, 4096) if word not in language.stop_words]
    # "To be or not to be" has only stop words, and should still be found.
    keywords.terms += dict.fromkeys(
        budget.paced([*stems(significant if significant or prefixes else wanted), *prefixes])
    )
    return keywords


def _spaced(stems: Iterable[str]) -> str:
    return f" {' '.join(stems)} "
