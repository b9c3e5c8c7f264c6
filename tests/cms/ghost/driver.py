import hmac
import sqlite3
import time
from contextlib import closing

import httpx
import jwt

from tests.cms.driver import Driver


class GhostDriver(Driver):
    kind = "ghost"
    articles = '_type == "post"'
    date = "published_at"
    author = "primary_author->"
    categories = "tags[]->"
    body = "html"

    def __init__(self, articles=60):
        super().__init__(articles)
        self.http = httpx.Client(timeout=60, limits=httpx.Limits(max_keepalive_connections=0))

    def webhook_headers(self, secret, body):
        now = int(time.time() * 1000)
        signature = hmac.new(secret.encode(), body + str(now).encode(), "sha256").hexdigest()
        return {"X-Ghost-Signature": f"sha256={signature}, t={now}"}

    def api(self, method, path, params=None, **options):
        key_id, secret = self.ready["adminToken"].split(":")
        claims = {"iat": int(time.time()), "exp": int(time.time()) + 60, "aud": "/admin/"}
        headers = {"Authorization": "Ghost " + jwt.encode(claims, bytes.fromhex(secret), headers={"kid": key_id})}
        url = f"{self.url}/ghost/api/admin/{path}/"
        reply = self.http.request(method, url, params=params, headers=headers, **options)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def add(self, resource, **fields):
        return self.api("POST", resource, json={resource: [fields]})[resource][0]["id"]

    def edit(self, resource, key, **fields):
        fields["updated_at"] = self.api("GET", f"{resource}/{key}")[resource][0]["updated_at"]
        self.api("PUT", f"{resource}/{key}", json={resource: [fields]})

    def bulk(self, action, posts, **meta):
        """As the list of posts does it, which leaves their times as they were."""
        chosen = {"filter": "id:[" + ",".join(f"'{key}'" for key in posts) + "]"}
        self.api("PUT", "posts/bulk", chosen, json={"bulk": {"action": action, "meta": meta}})

    def set_private(self, is_private):
        """An integration may not change settings, so this writes them in the database."""
        self.stop()
        with closing(sqlite3.connect(self.folder / "content/data/ghost.db")) as database, database:
            values = [(str(is_private).lower(), "is_private"), ("a password", "password")]
            database.executemany("UPDATE settings SET value = ? WHERE key = ?", values)
        self.start()

    def keys(self, kind):
        resource = "posts" if kind == "article" else "tags"
        return [row["id"] for row in self.api("GET", resource, {"limit": 100, "fields": "id"})[resource]]

    def create_article(self, slug, title):
        return self.add("posts", slug=slug, title=title)

    def retitle(self, article, title):
        self.edit("posts", article, title=title)

    def publish(self, article):
        self.edit("posts", article, status="published")

    def unpublish(self, article):
        self.edit("posts", article, status="draft")

    def delete_article(self, article):
        self.api("DELETE", f"posts/{article}")

    def set_categories(self, article, categories):
        self.edit("posts", article, tags=[{"id": key} for key in categories])

    def set_articles(self, category, articles):
        self.bulk("addTag", articles, tags=[{"id": category}])

    def create_category(self, slug, name):
        self.add("tags", slug=slug, name=name)

    def rename_category(self, category, name):
        self.edit("tags", category, name=name)

    def delete_category(self, category):
        self.api("DELETE", f"tags/{category}")


DRIVER = GhostDriver
