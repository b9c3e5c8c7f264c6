"""Whether a site generator would publish a file: the rules of Hugo, Jekyll, Docusaurus, Astro and Obsidian Publish.

A folder does not say which of them it is written for, so a file that any one would hold back is held back.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from vitrine.runtime.errors import UserError
from vitrine.search.knowledge.front_matter import Fields, parse_yaml

_PUBLISH_DATES = ("publishdate", "pubdate", "published", "date")  # Hugo takes the first that is set
_EXPIRY_DATES = ("expirydate", "unpublishdate")
_DATE_FORMATS = ("%Y %m %d", "%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%m %d %Y", "%d %m %Y")


class PublishingRules:
    """For the files of one folder. Paths are relative to it, and each reason is a phrase for people to read."""

    def __init__(self, folder: Path) -> None:
        self._jekyll = _jekyll_config(folder / "_config.yml")
        collections = _mapping(self._jekyll.get("collections"))
        published = (name for name, settings in collections.items() if _is_yes(_mapping(settings).get("output")))
        self._special_names = {"_posts", *(f"_{name}" for name in published), *map(str, self._listed("include"))}

    def reason_in_path(self, path: str) -> str | None:
        """Why the file is not published, where that is known without reading it."""
        for name in path.split("/"):
            if name == "_drafts":
                return "draft"
            if name.startswith("_") and name not in self._special_names and not name.startswith("_index."):
                return "name that starts with _"
        if any(_is_within(path, pattern) for pattern in self._listed("exclude")):
            return None if path in self._special_names else "excluded in _config.yml"
        return None

    def reasons_in_front_matter(self, pages: Mapping[str, Fields], now: datetime) -> dict[str, str]:
        """Why each unpublished file is so. `pages` has every file's fields, since one page may speak for others."""
        sections = _index_pages(pages, "_index")
        reasons = {}
        for path, fields in pages.items():
            if reason := _reason(path, self._inherited(path, pages, sections) | _lowered(fields), now):
                reasons[path] = reason
        # In Hugo, a folder with an index.md is one page, and its other files are that page's attachments. Elsewhere
        # they are pages of their own, which is assumed where they have front matter and nothing points to Hugo.
        bundles = {folder: page for folder, page in _index_pages(pages, "index").items() if page in reasons}
        for path, fields in pages.items():
            folders = PurePosixPath(path).parents[:-1]
            if (sections or not fields) and any(folder in bundles for folder in folders):
                reasons.setdefault(path, "beside an unpublished index page")
        return reasons

    def _inherited(self, path: str, pages: Mapping[str, Fields], sections: Mapping[PurePosixPath, str]) -> Fields:
        """From Jekyll's `defaults`, and from the `cascade` of each Hugo section above the file."""
        fields: Fields = {}
        defaults = [(_mapping(each.get("scope")), each) for each in map(_mapping, self._listed("defaults"))]
        for scope, default in sorted(defaults, key=lambda pair: len(str(pair[0].get("path") or ""))):
            of_its_type = scope.get("type") in (None, "pages") or f"_{scope['type']}" in path.split("/")
            if of_its_type and _is_within(path, scope.get("path") or "*"):
                fields |= _lowered(default.get("values"))
        for folder in reversed(PurePosixPath(path).parents):
            if folder in sections:
                for cascade in _cascades(_lowered(pages[sections[folder]]).get("cascade"), path):
                    fields |= cascade
        return fields

    def _listed(self, key: str) -> list[Any]:
        return value if isinstance(value := self._jekyll.get(key), list) else []


def _reason(path: str, fields: Fields, now: datetime) -> str | None:
    build = _lowered(fields.get("build") or fields.get("_build"))
    if _is_yes(fields.get("draft")) or _is_yes(fields.get("isdraft")):
        return "draft"
    if _is_no(fields.get("published")) or _is_no(fields.get("publish")):
        return "marked as not published"
    if _is_yes(fields.get("headless")) or _is_no(build.get("render")) or build.get("render") in ("never", "link"):
        return "not rendered"
    if _is_yes(fields.get("unlisted")) or _is_no(build.get("list")) or build.get("list") == "never":
        return "unlisted"
    # A plain `date` may be any text, and `published` may be true. The other keys exist only to schedule a page.
    if any(fields.get(key) and not _time(fields[key]) for key in ("publishdate", "pubdate", *_EXPIRY_DATES)):
        return "publishing date that cannot be read"
    post = re.search(r"(?:^|/)_posts/(?:.*/)?(\d{4}-\d\d?-\d\d?)-[^/]*$", path)
    starts = map(_time, [*map(fields.get, _PUBLISH_DATES), post and post[1]])
    if next(filter(None, starts), now) > now:
        return "dated in the future"
    if any(end < now for key in _EXPIRY_DATES if (end := _time(fields.get(key)))):
        return "expired"
    return None


def _cascades(cascade: Any, path: str) -> Iterator[Fields]:
    """Those that apply to the path. Where a target cannot be judged from the path alone, its cascade applies."""
    page = f"/{PurePosixPath(path).with_suffix('')}".lower().removesuffix("/_index").removesuffix("/index")
    for fields in map(_lowered, reversed(cascade) if isinstance(cascade, list) else [cascade]):  # the first one wins
        glob = str(_lowered(fields.get("target") or fields.get("_target")).get("path") or "*").lower()
        if "{" in glob or fnmatchcase(page, f"*{glob}"):
            yield fields


def _index_pages(pages: Mapping[str, Fields], name: str) -> dict[PurePosixPath, str]:
    """By folder. `index.de.md` is a translation, and speaks only for itself."""
    return {PurePosixPath(path).parent: path for path in pages if PurePosixPath(path).stem == name}


def _is_within(path: str, pattern: object) -> bool:
    glob = str(pattern).removeprefix("./").strip("/")
    return fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*")


def _jekyll_config(file: Path) -> Fields:
    try:
        return _mapping(parse_yaml(file.read_text("utf-8-sig"))) if file.is_file() else {}
    except (OSError, ValueError, yaml.YAMLError, RecursionError):
        raise UserError(f"{file}: cannot be read as YAML, so it is not known which pages it excludes") from None


def _time(value: object) -> datetime | None:
    """In UTC where it names no zone."""
    text = str(value).strip() if isinstance(value, str | date) else ""
    day = " ".join(re.findall(r"[A-Za-z]+|[0-9]+", text)[:3])
    readings: list[Callable[[], datetime]] = [
        lambda: datetime.fromisoformat(re.sub(r" (?=[+-]\d)", "", text)),
        lambda: parsedate_to_datetime(text),
        *(partial(datetime.strptime, day, form) for form in _DATE_FORMATS),
    ]
    for read in readings if text else ():
        with suppress(ValueError, OverflowError):
            time = read()
            return time.replace(tzinfo=time.tzinfo or UTC)
    return None


def _is_yes(value: object) -> bool:
    return isinstance(value, str | int) and str(value).lower() in ("true", "yes", "on", "1")


def _is_no(value: object) -> bool:
    return isinstance(value, str | int) and str(value).lower() in ("false", "no", "off", "0")


def _mapping(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


def _lowered(value: object) -> Fields:
    """Hugo reads keys in any case."""
    return {str(key).lower(): item for key, item in _mapping(value).items()}
