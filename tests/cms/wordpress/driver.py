import os
import subprocess

import httpx

from tests import needs
from tests.cms.driver import Driver


class WordPressDriver(Driver):
    kind = "wordpress"
    programs = ("php", "mariadb")
    articles = '_type == "post"'
    body = "content"

    def __enter__(self):
        if not os.access("/usr/share/wordpress", os.R_OK):
            needs.missing("needs Debian's wordpress package")
        self.http = httpx.Client(timeout=60, limits=httpx.Limits(max_keepalive_connections=0))
        return super().__enter__()

    def source(self, **more):
        """`token=None` gives a source that has no token."""
        return {name: value for name, value in super().source(**more).items() if value is not None}

    def api(self, method, route, params=None, **options):
        auth = tuple(self.ready["adminToken"].split(":"))
        params = {"rest_route": route if route.startswith("/") else f"/wp/v2/{route}", **(params or {})}
        reply = self.http.request(method, self.url, params=params, auth=auth, **options)
        assert reply.is_success, reply.text
        return reply.json()

    def save(self, route, **fields):
        return self.api("POST", route, json=fields)["id"]

    def php(self, code):
        """For what the REST API cannot do."""
        cache = ["-d", "opcache.enable_cli=1", "-d", f"opcache.file_cache={self.folder}/site"]
        command = ["php", *cache, "-r", f"$_SERVER['HTTP_HOST'] = '127.0.0.1'; require 'site/wp-load.php'; {code}"]
        subprocess.run(command, cwd=self.folder, env=os.environ | {"SITE_URL": self.url}, check=True)

    def keys(self, kind):
        route, params = ("posts", {"status": "any"}) if kind == "article" else ("categories", {"exclude": 1})
        return [row["id"] for row in self.api("GET", route, {"per_page": 100, "_fields": "id", **params})]

    def create_article(self, slug, title):
        return self.save("posts", slug=slug, title=title, content=f"<p>{title}</p>")

    def retitle(self, article, title):
        self.save(f"posts/{article}", title=title)

    def publish(self, article):
        self.save(f"posts/{article}", status="publish")

    def unpublish(self, article):
        self.save(f"posts/{article}", status="draft")

    def delete_article(self, article):
        self.api("DELETE", f"posts/{article}", {"force": article % 2 == 0})  # or to the trash

    def set_categories(self, article, categories):
        self.save(f"posts/{article}", categories=categories)

    def set_articles(self, category, articles):
        """As an importer does it, which leaves the posts' times as they were."""
        self.php("".join(f"wp_set_post_categories({article}, [{category}]);" for article in articles))

    def create_category(self, slug, name):
        self.save("categories", slug=slug, name=name)

    def rename_category(self, category, name):
        self.save(f"categories/{category}", name=name)

    def delete_category(self, category):
        self.api("DELETE", f"categories/{category}", {"force": True})

    def extend_model(self):
        self.php("update_option('model_is_extended', 1);")
        self.save("note", title="A note", status="publish")
        return 'count(*[_type == "note"]) == 1 && count(*[_type == "post" && !defined(meta.subtitle)]) == 0'


DRIVER = WordPressDriver
