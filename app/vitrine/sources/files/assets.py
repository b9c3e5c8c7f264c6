"""Turns an export's `_sanityAsset` markers back into references and asset documents, as an import into Sanity does."""

import hashlib
import mimetypes
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from vitrine_groq import Document

MARKER_KEY = "_sanityAsset"
MARKER = re.compile(r"(image|file)@(.+)")
# The exporter writes SHA1-WIDTHxHEIGHT.EXT, or SHA1-EXT.bin where the extension has a digit, as mp4 does.
EXPORTED_NAME = re.compile(r"([0-9a-f]{40})(?:-(\d+)x(\d+))?(?:-(\w+)\.bin|\.(\w+))")


class Assets:
    """The assets that a file mentions. `details` is its assets.json, which may come after the documents."""

    def __init__(self, url_prefix: str | None) -> None:
        self.details: dict[str, Any] = {}
        self._url_prefix = url_prefix
        self._documents: dict[str, dict[str, Any]] = {}

    def restore(self, value: Any) -> None:
        """Replaces each marker within the value, in place. Raises ValueError for one that is malformed."""
        if isinstance(value, dict) and MARKER_KEY in value:
            marker = MARKER.fullmatch(str(value.pop(MARKER_KEY)))
            if not marker:
                raise ValueError(f"{MARKER_KEY} must be image@URL or file@URL")
            value.setdefault("_type", marker[1])
            value["asset"] = {"_type": "reference", "_ref": self.add(marker[1], marker[2])}
        for child in value.values() if isinstance(value, dict) else value:
            if isinstance(child, dict | list):
                self.restore(child)

    def add(self, kind: str, location: str) -> str:
        name = PurePosixPath(unquote(urlsplit(location).path)).name
        exported = EXPORTED_NAME.fullmatch(name)
        document = self._exported(kind, exported) if exported else _foreign(kind, location, name)
        if location.startswith(("http://", "https://")):
            document["url"] = location
        return str(self._documents.setdefault(document["_id"], document)["_id"])

    def add_exported_file(self, folder: str, name: str) -> None:
        """For a file in an export's images/ or files/. Those that the exporter did not name are ignored."""
        if EXPORTED_NAME.fullmatch(name):
            self.add(folder.removesuffix("s"), name)

    def documents(self) -> Iterator[Document]:
        known = {_details_key(document) for document in self._documents.values()}
        details = {key if key in known else _original_key(key, entry): entry for key, entry in self.details.items()}
        for key in sorted(details.keys() - known):
            self._add_unused(key, details[key])
        for document in self._documents.values():
            yield document | details.get(_details_key(document), {}) | {"_id": document["_id"]}

    def _exported(self, kind: str, name: re.Match[str]) -> dict[str, Any]:
        sha1, width, height = name.group(1, 2, 3)
        extension = name[4] or name[5]
        stem = f"{sha1}-{width}x{height}" if width else sha1
        document = _document(kind, f"{kind}-{stem}-{extension}", sha1, extension) | {"sha1hash": sha1}
        if width and int(height):
            size = {"width": int(width), "height": int(height), "aspectRatio": int(width) / int(height)}
            document["metadata"] = {
                "_type": "sanity.imageMetadata",
                "dimensions": {"_type": "sanity.imageDimensions", **size},
            }
        if self._url_prefix:
            # Sanity's CDN keeps the two kinds apart, so one setting names either of its folders.
            prefix = re.sub(r"/(images|files)(/[^/]+/[^/]+)$", rf"/{kind}s\2", self._url_prefix)
            document["url"] = f"{prefix}/{stem}.{extension}"
        return document

    def _add_unused(self, key: str, entry: dict[str, Any]) -> None:
        """Adds an asset that only assets.json mentions, under the file name that the exporter would have given it."""
        kind, _, sha1 = key.partition("-")
        size = (entry.get("metadata") or {}).get("dimensions") or {}
        stem = f"{sha1}-{size['width']}x{size['height']}" if {"width", "height"} <= size.keys() else sha1
        suffix = PurePosixPath(str(entry.get("originalFilename"))).suffix.lower().replace(".jpeg", ".jpg")
        self.add(kind, stem + (suffix or ".bin"))


def _foreign(kind: str, location: str, name: str) -> dict[str, Any]:
    """An asset that the exporter did not name. Its bytes are never fetched, so its id hashes its address instead."""
    digest = hashlib.sha1(location.encode(), usedforsecurity=False).hexdigest()
    extension = PurePosixPath(name).suffix.removeprefix(".").lower() or "bin"
    return _document(kind, f"{kind}-{digest}-{extension}", digest, extension) | {"originalFilename": name}


def _document(kind: str, document_id: str, asset_id: str, extension: str) -> dict[str, Any]:
    return {
        "_id": document_id,
        "_type": f"sanity.{kind}Asset",
        "assetId": asset_id,
        "extension": extension,
        "mimeType": mimetypes.guess_type(f"asset.{extension}")[0] or "application/octet-stream",
    }


def _original_key(key: str, entry: dict[str, Any]) -> str:
    """The exporter keys an entry by the hash of what it downloaded. An asset's id has the hash of what was uploaded,
    which differs where Sanity changed the file, as it does in cleaning an SVG."""
    return f"{key.partition('-')[0]}-{entry['sha1hash']}" if entry.get("sha1hash") else key


def _details_key(document: dict[str, Any]) -> str:
    return "-".join(document["_id"].split("-")[:2])
