"""For the preview: finds the documents from which a hidden path that ends in a filter removes something."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import replace
from typing import cast

from vitrine.content.source import Source
from vitrine.content.view import Scope
from vitrine.database.revisions import Revisions
from vitrine_groq import Document, split_hidden_path


def filtered_paths(scope: Scope) -> Iterator[tuple[str, str]]:
    """Each type and hidden path that ends in a filter."""
    for kind, texts in scope.hidden_fields.items():
        yield from ((kind, text) for text in dict.fromkeys(texts) if split_hidden_path(text)[1] is not None)


async def documents_changed_by(
    source: Source, scope: Scope, kind: str, text: str, revisions: Revisions, seconds: float
) -> AsyncGenerator[Document, None]:
    """The documents that would lose something that the scope's field settings show, if it also hid this path."""
    plain = Scope(scope.perspective, hidden_fields=scope.hidden_fields, visible_fields=scope.visible_fields)
    hiding = replace(plain, hidden_fields={**plain.hidden_fields, kind: [*plain.hidden_fields.get(kind, ()), text]})
    query = "*" if kind == "*" else "*[_type == $type]"
    async with (
        source.open(plain, revisions) as one,
        source.open(hiding, revisions) as other,
        aclosing(one.rows(query, {"type": kind}, seconds)) as before,
        aclosing(other.rows(query, {"type": kind}, seconds)) as after,
    ):
        async for batch in before:
            for document, without_items in zip(batch, await anext(after, []), strict=False):
                if document != without_items:
                    yield cast(Document, document)
