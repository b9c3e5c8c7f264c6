"""knowledge_base_search: entries by relevance."""

from typing import Literal, cast

from pydantic import Field

from vitrine.content.view import View
from vitrine.search.knowledge.outline import Entry, listed
from vitrine.tools.knowledge_entries import KnowledgeArguments, fitted, page
from vitrine.tools.tool import Answer, Context, Tool
from vitrine_groq.text.similarity import NotReady

MAX_RESULTS = 20
MAX_QUERY_CHARACTERS = 1000

# One expression, so that a phrase or a -word holds for the whole entry. The title is there twice to count double.
_BY_KEYWORD = "[path, trail, title, title, summary, body] match text::query($query)"
_BY_MEANING = "text::semanticSimilarity($query)"


class Arguments(KnowledgeArguments):
    query: str = Field(
        min_length=1,
        max_length=MAX_QUERY_CHARACTERS,
        description='A question or keywords. Also takes "exact phrases", prefix* and -excluded words.',
    )
    wanted: Literal["paths", "entries"] = Field(
        "paths", alias="return", description="`paths` lists each hit with its summary; `entries` gives their text."
    )
    limit: int = Field(5, ge=1, le=MAX_RESULTS, description="How many hits.")


async def run(context: Context, arguments: Arguments) -> Answer:
    view = arguments.view(context)
    hits, notes = await _search(view, arguments)
    if not hits:
        return Answer(
            "\n".join(["No entry matches. Try other words, or see the outline in initial_context.", *notes]), 0
        )
    if arguments.wanted == "entries":
        pages = {hit["path"]: await page(view, hit["path"], hit) for hit in hits}
        text, count = fitted(pages, notes, context.result_bytes)
    else:
        text, count = fitted({hit["path"]: listed(hit) for hit in hits}, notes, context.result_bytes, between="\n")
    return Answer(text, count, warned=bool(notes) or count < len(hits))


async def _search(view: View, arguments: Arguments) -> tuple[list[Entry], list[str]]:
    async def ranked(*signals: str) -> list[Entry]:
        query = f"* | score({', '.join(signals)}) [_score > 0] [0...{arguments.limit}]"
        return cast(list[Entry], await view.query(query, {"query": arguments.query}))

    if not view.semantic_search:
        return await ranked(_BY_KEYWORD), []
    try:
        return await ranked(_BY_KEYWORD, _BY_MEANING), []
    except NotReady as reason:
        return await ranked(_BY_KEYWORD), [f"Ranked by keyword alone. {reason.state}"]


TOOL = Tool(
    "knowledge_base_search",
    "Search a knowledge base. Gives the best entries first, as Markdown: "
    "their paths and summaries, to pass to knowledge_base_read, or their whole text.",
    Arguments,
    run,
    title="Search a knowledge base",
)
