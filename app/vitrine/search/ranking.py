"""Ranks a View's whole documents for plain words, with no knowledge of their schema."""

from dataclasses import dataclass, field
from typing import cast

from vitrine.content.view import View
from vitrine.search.spelling import respelt
from vitrine_groq import Document
from vitrine_groq.text.similarity import NotReady

# `name` comes first, because a person's `title` is their job.
TITLE_FIELDS = ("name", "title", "headline", "question", "heading", "label", "originalFilename")

_BY_KEYWORD = f"@ match text::query($query), boost([{', '.join(TITLE_FIELDS)}] match text::query($query), 0.5)"
_BY_MEANING = "text::semanticSimilarity($query)"


@dataclass
class Ranking:
    documents: list[Document]  # best first, each with its `_score`
    notes: list[str] = field(default_factory=list)
    corrections: dict[str, str] = field(default_factory=dict)  # the word that was used, for each misspelt one


async def best_documents(view: View, query: str, *, type: str | None = None, limit: int) -> Ranking:
    words, corrections = await respelt(view, query)

    async def ranked(*signals: str) -> list[Document]:
        among = "*[_type == $type]" if type else "*"
        groq = f"{among} | score({', '.join(signals)}) [_score > 0] [0...{limit}]"
        return cast(list[Document], await view.query(groq, {"query": words, "type": type}))

    if not view.semantic_search:
        return Ranking(await ranked(_BY_KEYWORD), [], corrections)
    try:
        return Ranking(await ranked(_BY_KEYWORD, _BY_MEANING), [], corrections)
    except NotReady as reason:
        return Ranking(await ranked(_BY_KEYWORD), [f"Ranked by keyword alone. {reason.state}"], corrections)
