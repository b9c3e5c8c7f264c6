"""A knowledge base's entries as ordinary documents. Each has the id `NAME:PATH`, and the base's name as its type."""

from typing import cast

from vitrine.content.view import View
from vitrine.search.knowledge.outline import Entry
from vitrine_groq import Document

_WITH_SECTIONS = """*[path == $path][0]{
  ..., "sections": *[string::startsWith(path, $path + "/") && source == ^.source] | order(position).body
}"""


def entry_document(knowledge_base: str, entry: Entry) -> Document:
    """An entry that is one section of a page has the page's title. Its own is the first heading of its body."""
    return {
        "_id": f"{knowledge_base}:{entry['path']}",
        "_type": knowledge_base,
        "_url": entry.get("url"),
        "title": (*entry["trail"], entry["title"])[0],
        "body": "\n\n".join([entry["body"], *entry.get("sections", ())]),
    }


async def whole_entry(knowledge_base: str, view: View, path: str) -> Document | None:
    """The entry together with its sections, which a long page has as entries of their own."""
    entry = cast(Entry | None, await view.query(_WITH_SECTIONS, {"path": path}))
    return entry_document(knowledge_base, entry) if entry else None
