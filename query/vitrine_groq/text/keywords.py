"""The language of text::query(): words, "quoted phrases", prefix* and -excluded."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from vitrine_groq.budget import Budget
from vitrine_groq.text.languages import Language
from vitrine_groq.text.passages import passages
from vitrine_groq.text.words import words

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
        budget.tick()
        cut = [words(passage) for passage in passages(value)]
        found = list({word for passage in cut for word in passage})
        stems = set(self.language.stems(found))

        def has(term: Term) -> bool:
            budget.tick()
            return term in stems if isinstance(term, str) else any(word.startswith(term.letters) for word in found)

        if not any(map(has, self.terms)) or any(map(has, self.excluded_terms)):
            return False
        text = "\n".join(_spaced(self.language.stems(passage)) for passage in cut) if self.has_phrases else ""

        def says(phrase: Phrase) -> bool:
            budget.tick()
            return _spaced(phrase) in text

        return all(map(says, self.phrases)) and not any(map(says, self.excluded_phrases))


def keywords_of(value: object, language: Language, budget: Budget) -> Keywords:
    """Reads the argument of text::query(). Anything but a string matches nothing."""
    text = value.replace("“", '"').replace("”", '"') if isinstance(value, str) else ""
    keywords = Keywords(language, [], [], [], [])
    wanted: list[str] = []
    prefixes: list[Term] = []
    clauses = map(re.Match.groups, _CLAUSE.finditer(text)) if _OPERATOR.search(text) else [(None, None, text)]
    for minus, quoted, bare in clauses:
        budget.tick()
        found = words(quoted or bare or "")
        if not found:
            continue
        is_prefix = bare is not None and bare.rstrip(".,;:!?)").endswith("*")
        if minus and is_prefix:
            keywords.excluded_terms.append(Prefix(found[-1]))
        elif minus and len(found) == 1:
            keywords.excluded_terms += language.stems(found)
        elif minus:
            keywords.excluded_phrases.append(tuple(language.stems(found)))
        else:
            if is_prefix:
                prefixes.append(Prefix(found.pop()))
            elif quoted:
                keywords.phrases.append(tuple(language.stems(found)))
            wanted += found
    telling = [word for word in wanted if word not in language.stop_words]
    # "To be or not to be" has only stop words, and should still be found.
    keywords.terms += dict.fromkeys([*language.stems(telling if telling or prefixes else wanted), *prefixes])
    return keywords


def _spaced(stems: Iterable[str]) -> str:
    return f" {' '.join(stems)} "
