"""Downloads a whole dataset from the export API, page by page.

Sanity ends any one export request after five minutes, so a large dataset can only be read by cursor. The pages are
not of one snapshot: the listener supplies what is written meanwhile.
"""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import IO, Any

from vitrine.connectors.sanity.sequencing import revision_of
from vitrine.runtime.errors import Unavailable, UserError
from vitrine.sources.api_client import MAX_REPLY_BYTES
from vitrine.sources.files.records import parse_json
from vitrine.sources.sanity.client import Client


async def download_export(client: Client, file: IO[bytes]) -> dict[str, str]:
    """Writes each document to the file once, as a line of JSON. Returns their revisions, by id."""
    revisions: dict[str, str] = {}
    cursors = [""]
    for cursor in cursors:
        on_this_page: set[str] = set()
        async with aclosing(_lines(client, cursor)) as lines:
            async for line in lines:
                match _parsed(line):
                    case {"_id": str(document_id)} as document if document_id not in on_this_page:
                        on_this_page.add(document_id)
                        if document_id not in revisions:  # one that was edited meanwhile may come again
                            revisions[document_id] = revision_of(document)
                            file.write(line + b"\n")
                    case {"nextCursor": str() | None as following} if not following or following not in cursors:
                        cursors += filter(None, [following])
                    case {"error": _}:  # how an export fails after it has begun with a 200
                        raise Unavailable(f"Sanity's export failed: {client.described(line)}")
                    case _:
                        raise Unavailable("Sanity's export has a line that lacks an _id, or repeats an earlier one.")
    return revisions


async def _lines(client: Client, cursor: str) -> AsyncGenerator[bytes, None]:
    unfinished = bytearray()
    async with aclosing(client.export(cursor)) as chunks:
        async for chunk in chunks:
            unfinished += chunk
            if b"\n" in chunk:
                *lines, unfinished = unfinished.split(b"\n")
                for line in filter(bytearray.strip, lines):
                    yield bytes(line)
            elif len(unfinished) > MAX_REPLY_BYTES:
                raise Unavailable("Sanity's export has a line with no end.")
    if unfinished.strip():
        yield bytes(unfinished)


def _parsed(line: bytes) -> Any:
    try:
        return parse_json(line, "")
    except UserError:
        raise Unavailable("Sanity's export has a line that is cut short, or is not JSON.") from None
