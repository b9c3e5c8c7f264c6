import secrets

import httpx

from tests.cms.driver import Driver

HTTP = httpx.Client(timeout=60, limits=httpx.Limits(max_keepalive_connections=0))  # the server restarts
COLLECTIONS = {"article": "articles", "category": "categories"}
KEY = {"field": "id", "type": "integer", "meta": {"hidden": True}}
KEY |= {"schema": {"is_primary_key": True, "has_auto_increment": True}}


def field(name, kind="string", **meta):
    return {"field": name, "type": kind, "meta": meta, "schema": None if kind == "alias" else {}}


class DirectusDriver(Driver):
    kind = "directus"
    articles = '_type == "articles"'

    def api(self, method, path, body=None, **options):
        headers = {"Authorization": f"Bearer {self.ready['adminToken']}"}
        reply = HTTP.request(method, f"{self.url}/{path}", json=body, headers=headers, **options)
        assert reply.is_success, reply.text
        return reply.json()["data"] if reply.content else None

    def create(self, collection, **fields):
        return self.api("POST", f"items/{collection}", fields).get("id")

    def update(self, collection, key, **fields):
        self.api("PATCH", f"items/{collection}/{key}", fields)

    def save_version(self, collection, key, **fields):
        """Makes pending changes, and returns the version's id."""
        name = secrets.token_hex(4)
        version = self.api("POST", "versions", {"key": name, "collection": collection, "item": str(key)})["id"]
        self.api("POST", f"versions/{version}/save", fields)
        return version

    def add_collection(self, name, *fields, key=KEY, **meta):
        self.api("POST", "collections", {"collection": name, "fields": [key, *fields], "meta": meta, "schema": {}})

    def relate(self, collection, column, target, **meta):
        schema = {"on_delete": "SET NULL"} if target else None
        relation = {"collection": collection, "field": column, "related_collection": target}
        self.api("POST", "relations", relation | {"meta": meta, "schema": schema})

    def grant(self, policy, collection, fields=("*",), where=None):
        """Returns the permission's id."""
        permission = {"collection": collection, "action": "read", "fields": fields, "permissions": where}
        return self.api("POST", "permissions", permission | {"policy": policy})["id"]

    def reader(self, *collections):
        """A new user's token, and the id of their permission to read each of the collections."""
        token, policy = secrets.token_hex(16), self.api("POST", "policies", {"name": "Reader"})["id"]
        self.api("POST", "users", {"token": token, "policies": [{"policy": policy}]})
        return token, {collection: self.grant(policy, collection) for collection in collections}

    def public_policy(self):
        return self.api("GET", "access?filter[role][_null]=true&filter[user][_null]=true")[0]["policy"]

    def keys(self, kind):
        return [each["id"] for each in self.api("GET", f"items/{COLLECTIONS[kind]}?fields=id&limit=-1")]

    def create_article(self, slug, title):
        return self.create("articles", slug=slug, title=title)

    def retitle(self, article, title):
        if article % 2:
            self.update("articles", article, title=title)
        else:
            self.save_version("articles", article, title=title)

    def publish(self, article):
        for version in self.api("GET", f"versions?filter[collection][_eq]=articles&filter[item][_eq]={article}"):
            main_hash = self.api("GET", f"versions/{version['id']}/compare")["mainHash"]
            self.api("POST", f"versions/{version['id']}/promote", {"mainHash": main_hash})
            self.api("DELETE", f"versions/{version['id']}")
        self.update("articles", article, status="published")

    def unpublish(self, article):
        self.update("articles", article, status="draft")

    def delete_article(self, article):
        self.api("DELETE", f"items/articles/{article}")

    def set_categories(self, article, categories):
        self.update("articles", article, categories=[{"categories_id": each} for each in categories])

    def set_articles(self, category, articles):
        self.update("categories", category, articles=[{"articles_id": each} for each in articles])

    def create_category(self, slug, name):
        return self.create("categories", slug=slug, name=name)

    def rename_category(self, category, name):
        self.update("categories", category, name=name)

    def delete_category(self, category):
        self.api("DELETE", f"items/categories/{category}")

    def extend_model(self):
        self.add_collection("series", field("title"))
        self.api("POST", "fields/articles", field("series", "integer", special=["m2o"]))
        self.relate("articles", "series", "series")
        series = self.create("series", title="Added")
        for number in range(6):  # enough that some outlive the random edits
            self.create("articles", slug=f"in-series-{number}", title="In a series", series=series, status="published")
        return 'count(*[series->title == "Added"]) > 0'


DRIVER = DirectusDriver
