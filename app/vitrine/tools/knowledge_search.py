"""knowledge_base_search: entries by relevance."""

from typing import Literal

from pydantic import Field

from vitrine.search.knowledge.outline import listed
from vitrine.search.ranking import best_documents
from vitrine.tools.knowledge_entries import KnowledgeArguments, fitted, page
from vitrine.tools.search import MAX_QUERY_CHARACTERS, MAX_RESULTS, notes_on
from vitrine.tools.tool import Answer, Context, Tool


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
    ranking = await best_documents(view, arguments.query, limit=arguments.limit)
    hits, notes = ranking.documents, notes_on(ranking)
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


TOOL = Tool(
    "knowledge_base_search",
    "Search a knowledge base. Gives the best entries first, as Markdown: "
    "their paths and summaries, to pass to knowledge_base_read, or their whole text.",
    Arguments,
    run,
    title="Search a knowledge base",
)
