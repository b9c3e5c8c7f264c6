import httpx

from tests.cms.driver import Driver

HTTP = httpx.Client(timeout=60, limits=httpx.Limits(max_keepalive_connections=0))  # the server restarts
COLLECTIONS = {"article": "articles", "category": "categories"}


class PayloadDriver(Driver):
    kind = "payload"
    articles = '_type == "articles"'

    def api(self, method, path, fields=None, **options):
        headers = {"Authorization": f"users API-Key {self.ready['adminToken']}"}
        reply = HTTP.request(method, f"{self.url}/api/{path}", json=fields, headers=headers, **options)
        assert reply.is_success, reply.text
        return reply.json()

    def create(self, collection, **fields):
        return self.api("POST", collection, fields)["doc"]["id"]

    def keys(self, kind):
        page = self.api("GET", f"{COLLECTIONS[kind]}?pagination=false&depth=0&joins=false&select[slug]=true")
        return [each["id"] for each in page["docs"]]

    def create_article(self, slug, title):
        return self.create("articles?draft=true", slug=slug, title=title, _status="draft")

    def retitle(self, article, title):
        self.api("PATCH", f"articles/{article}?draft=true", {"title": title, "_status": "draft"})

    def publish(self, article):
        self.api("PATCH", f"articles/{article}", {"_status": "published"})

    def unpublish(self, article):
        self.api("PATCH", f"articles/{article}", {"_status": "draft"})

    def delete_article(self, article):
        self.api("DELETE", f"articles/{article}")

    def set_categories(self, article, categories):
        self.api("PATCH", f"articles/{article}", {"categories": categories})

    def create_category(self, slug, name):
        return self.create("categories", slug=slug, name=name)

    def rename_category(self, category, name):
        self.api("PATCH", f"categories/{category}", {"name": name})

    def delete_category(self, category):
        self.api("DELETE", f"categories/{category}")

    def extend_model(self):
        (self.folder / "extended").touch()
        self.restart()
        series = self.create("series", title="Added")
        for number in range(6):  # enough that some outlive the random edits
            self.create("articles", slug=f"in-series-{number}", title="In a series", series=series, _status="published")
        return 'count(*[series->title == "Added"]) > 0'


DRIVER = PayloadDriver
