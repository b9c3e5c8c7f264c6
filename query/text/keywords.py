"""The language of text::query(): words, "quoted phrases", prefix* and -excluded."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from query.errors import LimitError
from query.text.languages import Language
from query.text.passages import passages
from query.text.words import words

MAX_KEYWORDS = 256

_CLAUSE = re.compile(r'((?<!\S)-)?(?:"([^"]*+)"|([^\s"]++))')


@dataclass(frozen=True, slots=True)
class Prefix:
    letters: str


Term = str | Prefix  # a plain string is a stem
Phrase = tuple[str, ...]  # stems that must follow one another


@dataclass(frozen=True)
class Keywords:
    language: Language
    terms: tuple[Term, ...]  # what earns a score; a text needs one of them
    phrases: tuple[Phrase, ...]  # a text needs all of these
    excluded_terms: tuple[Term, ...]
    excluded_phrases: tuple[Phrase, ...]

    def matches(self, value: object) -> bool:
        """`value match text::query(...)`, without an index."""
        cut = [words(passage) for passage in passages(value)]
        found = list({word for passage in cut for word in passage})
        stems = set(self.language.stems(found))

        def has(term: Term) -> bool:
            return term in stems if isinstance(term, str) else any(word.startswith(term.letters) for word in found)

        return any(map(has, self.terms)) and not any(map(has, self.excluded_terms)) and self.phrases_allow(cut)

    def phrases_allow(self, cut: Iterable[list[str]]) -> bool:
        """Whether these passages, cut into words, hold every phrase and no excluded one."""
        if not self.phrases and not self.excluded_phrases:
            return True
        text = "\n".join(_spaced(self.language.stems(passage)) for passage in cut)
        return all(_spaced(phrase) in text for phrase in self.phrases) and not any(
            _spaced(phrase) in text for phrase in self.excluded_phrases
        )


def keywords_of(value: object, language: Language) -> Keywords:
    """Reads the argument of text::query(). Anything but a string matches nothing."""
    text = value.replace("“", '"').replace("”", '"') if isinstance(value, str) else ""
    wanted: list[str] = []
    prefixes: list[Term] = []
    phrases: list[Phrase] = []
    excluded_terms: list[Term] = []
    excluded_phrases: list[Phrase] = []
    count = 0
    for minus, quoted, bare in map(re.Match.groups, _CLAUSE.finditer(text)):
        found = words(quoted or bare or "")
        count += len(found)
        if count > MAX_KEYWORDS:
            raise LimitError(f"text::query() takes at most {MAX_KEYWORDS} words")
        if not found:
            continue
        is_prefix = bool(bare) and bare.rstrip(".,;:!?)").endswith("*")
        if minus and is_prefix:
            excluded_terms.append(Prefix(found[-1]))
        elif minus and len(found) == 1:
            excluded_terms += language.stems(found)
        elif minus:
            excluded_phrases.append(tuple(language.stems(found)))
        else:
            if is_prefix:
                prefixes.append(Prefix(found.pop()))
            elif quoted:
                phrases.append(tuple(language.stems(found)))
            wanted += found
    telling = [word for word in wanted if word not in language.stop_words]
    # "To be or not to be" has only stop words, and should still be found.
    terms = [*language.stems(telling if telling or prefixes else wanted), *prefixes]
    return Keywords(
        language, tuple(dict.fromkeys(terms)), tuple(phrases), tuple(excluded_terms), tuple(excluded_phrases)
    )


def _spaced(stems: Iterable[str]) -> str:
    return f" {' '.join(stems)} "
