"""Whether a site generator would publish a file: the rules of Hugo, Jekyll, Docusaurus, Astro and Obsidian Publish.

A folder does not say which of them it is written for, so a file that any one would hold back is held back.
"""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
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
# In each generator's own order of precedence.
_JEKYLL_CONFIGS = ("_config.yml", "_config.yaml", "_config.toml")
_HUGO_CONFIGS = [
    f"{folder}{name}.{form}"
    for folder in ("", "config/_default/")
    for name in ("hugo", "config")
    for form in ("toml", "yaml", "yml", "json")
]
_JEKYLL_EXCLUDES = ("gemfiles/", "vendor/bundle/", "vendor/cache/", "vendor/gems/", "vendor/ruby/")


class PublishingRules:
    """For the files of one folder. Paths are relative to it, and each reason is a phrase for people to read."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder = folder.resolve()
        self._jekyll = _config(folder, _JEKYLL_CONFIGS)
        # Hugo keeps its pages in `content`, and its settings beside that. Either, or a section, may be indexed.
        candidates = (folder / "content", folder, *folder.parents)
        content = next((each for each in candidates if each.name == "content" and each.is_dir()), None)
        self._content = content or folder
        self._hugo = _lowered(_config(content.parent, _HUGO_CONFIGS)) if content else {}
        try:
            self._ignored = [re.compile(str(pattern)) for pattern in _as_list(self._hugo.get("ignorefiles"))]
        except re.error as error:
            raise UserError(
                f"{self._content.parent}: a pattern in Hugo's ignoreFiles cannot be read: {error}"
            ) from None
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
        excludes = [*self._listed("exclude"), *(_JEKYLL_EXCLUDES if self._jekyll else ())]
        if path not in self._special_names and any(_is_excluded(path, str(pattern)) for pattern in excludes):
            return "excluded in Jekyll's settings"
        if any(pattern.search((self._folder / path).as_posix()) for pattern in self._ignored):
            return "ignored in Hugo's settings"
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
        """From Jekyll's `defaults`, and from the `cascade` of Hugo's settings and of each section above the file."""
        fields: Fields = {}
        collections_dir = f"{self._jekyll.get('collections_dir')}/"
        kind = next((name[1:] for name in path.split("/")[:-1] if self._is_collection(name)), "pages")
        defaults = [(_mapping(each.get("scope")), each) for each in map(_mapping, self._listed("defaults"))]
        for scope, default in sorted(
            defaults, key=lambda pair: (len(str(pair[0].get("path") or "")), "type" in pair[0])
        ):
            within = str(scope.get("path") or "*").removeprefix(collections_dir)
            if scope.get("type") in (None, kind) and _is_within(path.removeprefix(collections_dir), within):
                fields |= _lowered(default.get("values"))
        language = PurePosixPath(PurePosixPath(path).stem).suffix  # as in page.de.md
        above = [self._hugo]
        for folder in reversed(PurePosixPath(path).parents):
            translated = (f"{folder / '_index'}{language}{suffix}" for suffix in (".md", ".markdown", ".html"))
            section = next(filter(pages.__contains__, translated), sections.get(folder))
            above += [_lowered(pages[section])] if section else []
        file = self._folder / path
        in_content = file.relative_to(self._content).as_posix() if file.is_relative_to(self._content) else path
        for settings in above:
            for cascade in _cascades(settings.get("cascade"), in_content):
                fields |= cascade
        return fields

    def _is_collection(self, name: str) -> bool:
        return name == "_posts" or (name.startswith("_") and name[1:] in _mapping(self._jekyll.get("collections")))

    def _listed(self, key: str) -> list[Any]:
        """Jekyll 3 also takes a string with commas."""
        value = self._jekyll.get(key)
        return value.replace(",", " ").split() if isinstance(value, str) else _as_list(value)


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
    """Those that apply to the path. One that also depends on the environment or the like applies only to withhold."""
    page = re.sub(r"(/_?index)?(\.[a-z]{2}(-\w+)?)?\.\w+$", "", f"/{path}".lower())
    for fields in map(_lowered, reversed(_as_list(cascade))):  # the first one wins
        target = _lowered(fields.get("target") or fields.get("_target"))
        globs = _without_braces(str(target.pop("path", None) or "*").lower())
        if any(fnmatchcase(page, f"*{glob}") for glob in globs) and (
            not target or _reason(path, fields, datetime.now(UTC))
        ):
            yield fields


def _without_braces(glob: str) -> list[str]:
    """`/a/{b,c}` stands for `/a/b` and `/a/c`."""
    if not (choice := re.search(r"\{([^{}]*)\}", glob)):
        return [glob]
    before, after = glob[: choice.start()], glob[choice.end() :]
    return [each for option in choice[1].split(",") for each in _without_braces(before + option + after)]


def _index_pages(pages: Mapping[str, Fields], name: str) -> dict[PurePosixPath, str]:
    """By folder. `index.de.md` is a translation, and speaks only for itself."""
    return {PurePosixPath(path).parent: path for path in pages if PurePosixPath(path).stem == name}


def _is_within(path: str, pattern: object) -> bool:
    glob = str(pattern).removeprefix("./").strip("/")
    return fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*")


def _is_excluded(path: str, pattern: str) -> bool:
    """Jekyll also takes a pattern for the start of a path, so `README` excludes README.md."""
    start = pattern.removeprefix("./").lstrip("/")
    return bool(start) and (path.startswith(start) or _is_within(path, pattern))


def _config(folder: Path, names: Iterable[str]) -> Fields:
    """The settings in the first of these files that exists."""
    if (file := next(filter(Path.is_file, map(folder.joinpath, names)), None)) is None:
        return {}
    parsers: dict[str, Callable[[str], Any]] = {".toml": tomllib.loads, ".json": json.loads}
    try:
        return _mapping(parsers.get(file.suffix, parse_yaml)(file.read_text("utf-8-sig")))
    except (OSError, ValueError, yaml.YAMLError, RecursionError):
        raise UserError(f"{file}: cannot be read, so it is not known which pages it excludes") from None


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


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _mapping(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


def _lowered(value: object) -> Fields:
    """Hugo reads keys in any case."""
    return {str(key).lower(): item for key, item in _mapping(value).items()}
