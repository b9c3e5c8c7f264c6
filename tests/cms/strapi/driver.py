import json

import httpx

from tests.cms.driver import Driver
from tests.databases import free_port

HOOK_SECRET = "the-secret-of-the-webhook"


class StrapiDriver(Driver):
    """Its webhook calls a gateway on `gateway_port`, if there is one."""

    kind = "strapi"

    def __enter__(self):
        self.gateway_port = free_port()
        url = f"http://127.0.0.1:{self.gateway_port}/hooks/content"
        webhook = {"id": "1", "name": "vitrine", "url": url, "headers": {"Authorization": f"Bearer {HOOK_SECRET}"}}
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "webhook.json").write_text(json.dumps(webhook))
        self._http = httpx.Client(base_url=f"{self.url}/api", timeout=120, limits=httpx.Limits(keepalive_expiry=0))
        return super().__enter__()

    def api(self, method, path, data=None, files=None, **params):
        headers = {"Authorization": f"Bearer {self.ready['adminToken']}"}
        body = None if data is None else {"data": data}
        reply = self._http.request(method, path, json=body, files=files, params=params, headers=headers)
        assert reply.is_success, reply.text
        return reply.content and reply.json()

    def create(self, plural, data, **params):
        return self.api("POST", plural, data, **params)["data"]["documentId"]

    def keys(self, kind):
        plural = {"article": "articles", "category": "categories"}[kind]
        rows = self.api("GET", plural, status="draft", fields="documentId", sort="slug", **{"pagination[limit]": 100})
        return [row["documentId"] for row in rows["data"]]

    def create_article(self, slug, title):
        return self.create("articles", {"slug": slug, "title": title}, status="draft")

    def retitle(self, article, title):
        self.api("PUT", f"articles/{article}", {"title": title}, status="draft")

    def publish(self, article):
        self.api("PUT", f"articles/{article}", {}, status="published")

    def unpublish(self, article):
        self.api("POST", f"articles/{article}/unpublish")

    def delete_article(self, article):
        self.api("DELETE", f"articles/{article}")

    def set_categories(self, article, categories):
        self.api("PUT", f"articles/{article}", {"categories": categories}, status="published")

    def set_articles(self, category, articles):
        self.api("POST", f"categories/{category}/relink", articles)

    def create_category(self, slug, name):
        return self.create("categories", {"slug": slug, "name": name})

    def rename_category(self, category, name):
        self.api("PUT", f"categories/{category}", {"name": name})

    def delete_category(self, category):
        self.api("DELETE", f"categories/{category}")

    def extend_model(self):
        (self.folder / "extended").touch()
        self.restart()
        self.create("events", {"name": "Launch"})
        self.create("articles", {"title": "Extended", "slug": "extended", "subtitle": "New field"})
        return 'count(*[name == "Launch"]) == 1 && count(*[subtitle == "New field"]) == 1'


DRIVER = StrapiDriver
