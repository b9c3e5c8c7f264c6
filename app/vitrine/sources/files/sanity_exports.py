"""What Sanity gives besides an archive: an export that was unpacked, and saved answers of its HTTP API."""

from collections.abc import Iterator
from pathlib import Path

from vitrine.runtime.errors import UserError
from vitrine.sources.files.assets import Assets
from vitrine.sources.files.records import Record, parse_json

DATA_FILE = "data.ndjson"
DETAILS_FILE = "assets.json"
ASSET_FOLDERS = ("images", "files")


def data_file(path: Path) -> Path:
    """The file to read for a path that may be the folder of an unpacked export."""
    return path / DATA_FILE if (path / DATA_FILE).is_file() else path


def is_content_folder(path: Path) -> bool:
    """Whether it is a folder, and not an unpacked export."""
    return data_file(path).is_dir()


def asset_paths(path: Path) -> list[Path]:
    """What else is read along with a file, if that is an unpacked export's. They need not exist."""
    return [path.with_name(name) for name in (DETAILS_FILE, *ASSET_FOLDERS)] if path.name == DATA_FILE else []


def read_unpacked_assets(path: Path, assets: Assets) -> None:
    for found in filter(Path.exists, asset_paths(path)):
        if found.name == DETAILS_FILE:
            read_asset_details(found.read_bytes(), DETAILS_FILE, assets)
        elif found.is_dir():
            for file in sorted(found.iterdir()):
                assets.add_exported_file(found.name, file.name)


def read_asset_details(text: bytes, name: str, assets: Assets) -> None:
    details = parse_json(text.strip() or b"{}", name)
    if not isinstance(details, dict) or not all(isinstance(entry, dict) for entry in details.values()):
        raise UserError(f"{name}:1: must be one object, with an object for each asset")
    assets.details = details


def with_responses_unwrapped(records: Iterator[Record], name: str) -> Iterator[Record]:
    """Gives the documents inside a saved query response, and drops the cursor line that ends each page of an export."""
    next_cursor = ""
    for place, record in records:
        next_cursor = ""
        match record:
            case {"_id": _}:
                yield place, record
            case {"nextCursor": str(cursor)}:
                next_cursor = cursor
            case {"result": list(documents)} | {"documents": list(documents)}:
                yield from ((f"{place}: item {number}", document) for number, document in enumerate(documents, 1))
            case {"result": dict(document)}:
                yield place, document
            case _:
                yield place, record
    if next_cursor:
        raise UserError(f"{name}:{place}: ends with a cursor to a further page, so it is only part of an export")
