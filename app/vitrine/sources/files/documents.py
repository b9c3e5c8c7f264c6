"""The documents of a content file. Errors reach agents too, so they name a line and never quote it."""

import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Any

from vitrine.runtime.errors import UserError
from vitrine.sources.files.archives import DAMAGE, unpack
from vitrine.sources.files.assets import Assets
from vitrine.sources.files.cms_exports import with_exports_converted
from vitrine.sources.files.records import MAX_DEPTH, Place, Record, is_too_deep
from vitrine.sources.files.sanity_exports import (
    data_file,
    is_content_folder,
    read_unpacked_assets,
    with_responses_unwrapped,
)
from vitrine_groq import Budget, Dataset, Document, QueryError


def read_documents(
    path: Path, *, mapping: str | None = None, assets_url: str | None = None, public_names: Collection[str] = ()
) -> Iterator[Document]:
    """`path` may also be a folder of content files, or that of an unpacked Sanity export."""
    if is_content_folder(path):
        from vitrine.sources.files.folders import folder_documents

        yield from folder_documents(path)
        return
    path = data_file(path)
    try:
        with path.open("rb") as file:
            if not file.peek(1):
                raise UserError(f"{path}:1: is empty, as a failed or unfinished export is. For no documents, write []")
            yield from stream_documents(
                file, str(path), path=path, mapping=mapping, assets_url=assets_url, public_names=public_names
            )
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error


def stream_documents(
    file: IO[bytes],
    name: str,
    *,
    path: Path | None = None,
    mapping: str | None = None,
    assets_url: str | None = None,
    public_names: Collection[str] = (),
) -> Iterator[Document]:
    """Each document once, with a string `_id`. A UserError may come at any point, the very end included.

    `path` is where the stream is from, if it is a file, so that an unpacked export's assets are found beside it.
    """
    assets = Assets(assets_url)
    places: dict[str, Place] = {}
    try:
        for origin, records in unpack(file, name, assets, public_names):
            prefix = f"{origin}:" if mapping is None else f"{origin}: the map's result, row "
            if mapping is None:
                converted = with_exports_converted(with_responses_unwrapped(records, origin), origin)
            else:
                converted = _mapped(records, mapping, origin)
            for place, record in converted:
                if fault := _fault(record, places):
                    raise UserError(f"{prefix}{place}: {fault}")
                places[record["_id"]] = place
                yield record
    except DAMAGE as error:
        raise UserError(f"{name}: is cut short or damaged ({error})") from error
    if path:
        read_unpacked_assets(path, assets)
    yield from (asset for asset in assets.documents() if asset["_id"] not in places)


def _fault(record: Any, places: dict[str, Place]) -> str | None:
    if type(record) is not dict:
        return "is not a JSON object"
    document_id = record.get("_id")
    if document_id is None:
        return "has no _id (for another CMS's export, give a map)"
    if type(document_id) is not str or not document_id:
        return "_id must be a string, and not empty"
    if document_id in places:
        return f"repeats the _id of the document at line {places[document_id]}"
    if type(record.get("_type", "")) is not str:
        return "_type must be a string"
    return None


def _mapped(records: Iterator[Record], mapping: str, name: str) -> Iterator[Record]:
    try:
        documents = Dataset(record for _, record in records).query(mapping, budget=Budget(memory=math.inf))
    except QueryError as error:
        raise UserError(f"{name}: the map fails: {error}") from error
    if not isinstance(documents, list):
        raise UserError(f"{name}: the map must give an array of documents; check it against the file's shape")
    if any(map(is_too_deep, documents)):
        raise UserError(f"{name}: the map gives a document that is nested more than {MAX_DEPTH} deep")
    return enumerate(documents, 1)
