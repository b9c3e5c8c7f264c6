"""A CMS in memory, and its connector: the least that a connector has to say."""

import itertools

from vitrine.connectors.connector import CmsSettings
from vitrine.connectors.listing import Collection, Entry, ListingConnector, Model, Peek
from vitrine.connectors.source import CmsSource
from vitrine.connectors.sync import Observer, Sync
from vitrine.sources.api_client import MissingRight
from vitrine.sources.cms_documents import declare, document, reference
from vitrine.sources.stored_documents import read_dataset

DATASET = "mirror"


class MemoryCms(ListingConnector):
    """Posts refer to tags. As in a real CMS, deleting a tag unlinks its posts without touching their times."""

    read_size = 2

    def __init__(self):
        self.rows = {"post": {}, "tag": {}}
        self.forbidden = set()
        self.unlisted = set()  # the keys that paging skips
        self.definition = 1
        self.calls = []
        self.before_read = lambda keys: None
        self._clock = itertools.count(1)

    def save(self, kind, key, **fields):
        self.rows[kind][key] = {**self.rows[kind].get(key, {}), **fields, "time": next(self._clock)}

    def delete(self, kind, key):
        del self.rows[kind][key]
        for post in self.rows["post"].values():
            if kind == "tag" and post.get("tag") == key:
                del post["tag"]

    async def model(self):
        related = {"post": frozenset({"tag"})}
        collections = [
            Collection(name=kind, definition=self.definition, depends_on=related.get(kind, frozenset()))
            for kind in self.rows
        ]
        return Model(collections, [declare(kind, title=f"{kind.title()} {self.definition}") for kind in self.rows])

    async def peek(self, collection):
        if collection.name in self.forbidden:
            raise MissingRight("Memory", f"read {collection.name}")
        rows = self.rows[collection.name]
        newest = sorted(rows, key=lambda key: -rows[key]["time"])[:1]
        return Peek([len(rows), [rows[key]["time"] for key in newest]], newest)

    async def listing(self, collection):
        self.calls.append(("listing", collection.name))
        return [(key, stamp(row)) for key, row in self.rows[collection.name].items() if key not in self.unlisted]

    async def read(self, collection, keys):
        self.before_read(keys)
        self.calls += [("read", key) for key in keys]
        rows = self.rows[collection.name]
        return {key: entry(collection.name, key, rows[key]) for key in keys if key in rows}

    async def aclose(self):
        pass

    def sync_into(self, database, seconds=60, observer=None):
        return Sync(lambda: self, database, DATASET, observer or Observer("memory"), seconds)


class MemorySettings(CmsSettings):
    kind = label = "memory"

    memory: str


class MemorySource(CmsSource):
    """A test that registers this kind sets `connector` to a function that gives its MemoryCms."""

    settings_model = MemorySettings


def stamp(row):
    return [row["time"], row.get("tag")]


def entry(kind, key, row):
    fields = {"title": row.get("title"), "tag": reference("tag", row["tag"]) if "tag" in row else None}
    return Entry([document(kind, key, fields, draft=row.get("draft", False))], [stamp(row)])


def mirrored(database, dataset=DATASET):
    with database.snapshot() as snapshot:
        return {each["_id"]: each for each in read_dataset(snapshot, dataset)[1]}
