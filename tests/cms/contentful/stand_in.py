"""A stand-in for Contentful's Content Delivery and Preview APIs on loopback, written from their reference.

`Space` holds the content as the Management API does, and has an editor's actions. `StandIn` serves it. Both APIs
share one address, and the token decides which answers.
"""

import json
import re
import threading
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

SPACE, ENVIRONMENT = "space1", "master"
DELIVERY_TOKEN, PREVIEW_TOKEN = "delivery-token", "preview-token"
MAX_LIMIT, MAX_URI_LENGTH, MAX_RESPONSE_BYTES = 1000, 7600, 7 * 2**20
COLLECTIONS = {"entries": "Entry", "assets": "Asset"}


def link(kind, id):
    return {"sys": {"type": "Link", "linkType": kind, "id": id}}


def field(id, type, **more):
    flags = {"localized": False, "required": False, "disabled": False, "omitted": False}
    return {"id": id, "name": id.title(), "type": type, "validations": []} | flags | more


class Space:
    def __init__(self):
        self.locales = []
        self.content_types = {}
        self.latest = {}  # by (kind, id), with any unpublished changes
        self.published = {}  # as each was when it was last published
        self._clock = datetime(2026, 1, 1, tzinfo=UTC)
        self.add_locale("en-US")

    @classmethod
    def from_export(cls, export):
        space = cls()
        space.locales = export["locales"]
        space.content_types = {each["sys"]["id"]: each for each in export["contentTypes"]}
        space.latest = {(each["sys"]["type"], each["sys"]["id"]): each for each in export["entries"] + export["assets"]}
        space.published = {key: deepcopy(each) for key, each in space.latest.items() if "publishedAt" in each["sys"]}
        return space

    def export(self, *, delivered=False):
        """What `contentful space export` writes: with --delivery-token, or else with all drafts and archived items."""
        model = {"contentTypes": list(self.content_types.values()), "locales": self.locales}
        model["tags"] = [{"sys": {"type": "Tag", "id": "sale", "visibility": "public"}}]
        return deepcopy(model) | {
            name: self.items(kind, preview=False)
            if delivered
            else [deepcopy(each) for key, each in self.latest.items() if key[0] == kind]
            for name, kind in COLLECTIONS.items()
        }

    def add_locale(self, code, fallback=None, delivered=True):
        sys = {"type": "Locale", "id": f"locale{len(self.locales)}", "version": 1}
        locale = {"code": code, "name": code, "default": not self.locales, "fallbackCode": fallback, "sys": sys}
        self.locales.append(locale | {"contentDeliveryApi": delivered})

    def put_type(self, id, *fields, **more):
        sys = {"type": "ContentType", "id": id, "updatedAt": self._now(), "publishedVersion": 1}
        self.content_types[id] = {"sys": sys, "name": id.title(), "description": "", "fields": list(fields)} | more

    def create(self, id, content_type, fields, *, publish=True, tags=()):
        """`content_type` is None for an asset, and `fields` has each value by locale."""
        kind, now = "Entry" if content_type else "Asset", self._now()
        sys = {"type": kind, "id": id, "createdAt": now, "updatedAt": now, "version": 1, "publishedCounter": 0}
        sys |= {"createdBy": link("User", "UNSEEN-editor")}
        sys |= {"contentType": link("ContentType", content_type)} if content_type else {}
        metadata = {"tags": [link("Tag", tag) for tag in tags]}
        self.latest[kind, id] = {"metadata": metadata, "sys": sys, "fields": deepcopy(fields)}
        if publish:
            self.publish(id, kind)

    def edit(self, id, fields, kind="Entry"):
        self._next_version(id, kind)["fields"] |= deepcopy(fields)

    def publish(self, id, kind="Entry"):
        item = self._next_version(id, kind)
        sys = item["sys"]
        sys |= {"publishedVersion": sys["version"] - 1, "publishedAt": sys["updatedAt"]}
        sys |= {"publishedCounter": sys["publishedCounter"] + 1}
        sys.setdefault("firstPublishedAt", sys["updatedAt"])
        self.published[kind, id] = deepcopy(item)

    def unpublish(self, id, kind="Entry"):
        if self.published.pop((kind, id), None):
            sys = self._next_version(id, kind)["sys"]
            del sys["publishedVersion"], sys["publishedAt"]

    def archive(self, id, kind="Entry"):
        self.unpublish(id, kind)
        sys = self._next_version(id, kind)["sys"]
        sys["archivedVersion"] = sys["version"] - 1

    def delete(self, id, kind="Entry"):
        self.unpublish(id, kind)
        del self.latest[kind, id]

    def items(self, kind, *, preview, ids=None):
        """As the Delivery or the Preview API gives them with `locale=*`: no fallbacks, and no omitted fields."""
        held = list((self.latest if preview else self.published).values())
        shown = (each for each in held if each["sys"]["type"] == kind and "archivedVersion" not in each["sys"])
        return [self._delivered(each, preview) for each in shown if ids is None or each["sys"]["id"] in ids]

    def _delivered(self, item, preview):
        sys = item["sys"]
        shown = {name: sys[name] for name in ("type", "id", "contentType", "publishedVersion") if name in sys}
        shown |= {"createdAt": sys["createdAt" if preview else "firstPublishedAt"], "revision": sys["publishedCounter"]}
        shown |= {"updatedAt": sys["updatedAt" if preview else "publishedAt"]}
        names = {"title", "description", "file"}
        if "contentType" in sys:
            declared = self.content_types[sys["contentType"]["sys"]["id"]]["fields"]
            names = {each["id"] for each in declared if not each["omitted"]}
        codes = {locale["code"] for locale in self.locales if locale["contentDeliveryApi"]}
        fields = {
            name: {code: value for code, value in values.items() if code in codes}
            for name, values in list(item["fields"].items())
            if name in names
        }
        return {"metadata": item.get("metadata", {"tags": []}), "sys": shown, "fields": fields}

    def _next_version(self, id, kind):
        item = self.latest[kind, id]
        item["sys"] |= {"version": item["sys"]["version"] + 1, "updatedAt": self._now()}
        return item

    def _now(self):
        self._clock += timedelta(milliseconds=1001)
        return self._clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class StandIn:
    """Serves a Space. It may be stopped, and started again on the same port."""

    def __init__(self, space):
        self.space = space
        self.requests = []
        self.max_response_bytes = MAX_RESPONSE_BYTES
        self._port = 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def url(self):
        return f"http://127.0.0.1:{self._port}"

    def settings(self, **more):
        """Of a source that reads it, drafts too. None leaves a key out."""
        tokens = {"token": DELIVERY_TOKEN, "previewToken": PREVIEW_TOKEN}
        settings = {"contentful": f"{SPACE}.{ENVIRONMENT}", "apiUrl": self.url} | tokens | more
        return {key: value for key, value in settings.items() if value is not None}

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), Handler)
        self._server.stand_in, self._port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, target, authorization):
        self.requests.append(target)
        url = urlsplit(target)
        query = dict(parse_qsl(url.query))
        path = re.fullmatch(
            f"/spaces/{SPACE}/environments/{ENVIRONMENT}/(entries|assets|content_types|locales)", url.path
        )
        if len(self.url + target) > MAX_URI_LENGTH:
            return error(414, "BadRequest", "URI too long")
        if authorization not in (f"Bearer {DELIVERY_TOKEN}", f"Bearer {PREVIEW_TOKEN}"):
            return error(401, "AccessTokenInvalid", "The access token you sent could not be found or is invalid.")
        if not path:
            return error(404, "NotFound", "The resource could not be found.")
        skip, limit = int(query.get("skip", 0)), int(query.get("limit", 100))
        if limit > MAX_LIMIT:
            return error(400, "InvalidQuery", f"The limit must be at most {MAX_LIMIT}.")
        if path[1] in COLLECTIONS and "select" not in query and query.get("locale") != "*":
            return error(501, "NotImplemented", "The stand-in gives fields only with locale=*.")
        items = self._matching(path[1], query, preview=PREVIEW_TOKEN in authorization)
        page = [selected(item, query.get("select")) for item in items[skip : skip + limit]]
        body = json.dumps({"sys": {"type": "Array"}, "total": len(items), "skip": skip, "limit": limit, "items": page})
        if len(body) > self.max_response_bytes:
            size = self.max_response_bytes
            return error(400, "BadRequest", f"Response size too big. Maximum allowed response size: {size}B.")
        return 200, body

    def _matching(self, name, query, preview):
        if name == "locales":
            shown = (locale for locale in self.space.locales if locale["contentDeliveryApi"])
            return [
                {key: locale[key] for key in ("code", "name", "default", "fallbackCode", "sys")} for locale in shown
            ]
        if name == "content_types":
            return list(self.space.content_types.values())
        ids = set(query["sys.id[in]"].split(",")) if "sys.id[in]" in query else None
        items = self.space.items(COLLECTIONS[name], preview=preview, ids=ids)
        for term in reversed(query.get("order", "-sys.updatedAt").split(",")):
            items.sort(key=lambda item, term=term: item["sys"][term.split(".")[1]], reverse=term.startswith("-"))
        return items


def selected(item, select):
    names = [path.removeprefix("sys.") for path in select.split(",")] if select else None
    return {"sys": {name: item["sys"][name] for name in names}} if names else item


def error(status, name, message):
    return status, json.dumps({"sys": {"type": "Error", "id": name}, "message": message, "requestId": "1"})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = self.server.stand_in.answer(self.path, self.headers["Authorization"])
        with suppress(ConnectionError):  # tests kill the sync at any moment
            self.send_response(status)
            self.send_header("Content-Type", "application/vnd.contentful.delivery.v1+json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
