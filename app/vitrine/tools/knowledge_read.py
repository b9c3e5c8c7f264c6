"""knowledge_base_read: entries by path."""

from typing import cast

from pydantic import Field

from vitrine.content.view import View
from vitrine.runtime.errors import NothingFound
from vitrine.search.knowledge.outline import Entry
from vitrine.settings.spelling import nearest, shortened
from vitrine.tools.knowledge_entries import KnowledgeArguments, fitted, page
from vitrine.tools.tool import Answer, Context, Tool

MAX_PATHS = 20

_SUGGESTED_FROM = 200


class Arguments(KnowledgeArguments):
    paths: list[str] = Field(min_length=1, max_length=MAX_PATHS, description="Paths from the outline or a search.")


async def run(context: Context, arguments: Arguments) -> Answer:
    view = arguments.view(context)
    paths = list(dict.fromkeys(path.strip("/") for path in arguments.paths))
    entries = cast(list[Entry], await view.query("*[path in $paths]", {"paths": list(paths)}))
    by_path = {entry["path"]: entry for entry in entries}
    pages = {path: text for path in paths if path and (text := await page(view, path, by_path.get(path)))}
    misses = [await _miss(view, path) for path in paths if path not in pages]
    if not pages:
        raise NothingFound("\n".join([*misses, "Find paths with knowledge_base_search."]))
    text, count = fitted(pages, misses, context.result_bytes)
    return Answer(text, count, warned=count < len(paths))


async def _miss(view: View, path: str) -> str:
    path = shortened(path)
    query = f"(* | score(path match text::query($path)))[0...{_SUGGESTED_FROM}].path"
    suggestion = nearest(path, cast(list[str], await view.query(query, {"path": path})))
    return f"Not found: `{path}`." + (f" Did you mean `{suggestion}`?" if suggestion else "")


TOOL = Tool(
    "knowledge_base_read",
    f"Read up to {MAX_PATHS} entries of a knowledge base by path, as Markdown. "
    "A path with entries below it also lists them, which is how a folded outline is opened.",
    Arguments,
    run,
    title="Read a knowledge base",
)
