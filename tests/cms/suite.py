"""The tests that every connector passes against its real CMS.

A CMS's test module has a module-scoped fixture `cms` that gives its running driver, and a subclass of `ConnectorSuite`.
The suite edits the magazine, so the module's tests that expect it unedited come before that class.
"""

import json
import random
import re
import subprocess
import time
from contextlib import ExitStack, contextmanager

import sqlalchemy as sa

from tests.cms.magazine import portable_text
from tests.databases import wait_until
from tests.serving import VITRINE, Site, vitrine
from vitrine.database import tables
from vitrine.database.database import Database

EMAIL_OR_HASH = re.compile(r"[\w.+-]+@[\w-]+\.[a-z]{2,}|\$(2[aby]|argon2\w*|P|wp|pbkdf2)\$")


class CmsSite(Site):
    """A gateway's folder, whose source `content` is the CMS. Keywords are the source's settings."""

    def __init__(self, folder, cms, database=None, **source):
        self.database = database or f"sqlite:///{folder}/vitrine.db"
        source = cms.source(**{"maxLagSeconds": 600} | source)
        limits = {"resultBytes": 10_000_000, "callsPerMinute": 10**9}
        super().__init__(folder, sources={"content": source}, database=self.database, limits=limits)

    def sync(self):
        done = vitrine("sync", "--once", "--config", self.config)
        assert done.returncode == 0, done.stderr
        return self

    def start_syncing(self):
        with (self.folder / "sync.log").open("a") as log:
            return subprocess.Popen([*VITRINE, "sync", "--config", self.config], stdout=log, stderr=log)

    def mirrored(self):
        """Every stored document, by id."""
        rows = self.execute(sa.select(sa.cast(tables.documents.c.document, sa.Text)))
        return {document["_id"]: document for document in (json.loads(text) for (text,) in rows)}

    def execute(self, statement):
        database = Database(self.database)
        with database.transaction() as connection:
            result = connection.execute(statement)
            rows = result.all() if result.returns_rows else None
        database.engine.dispose()
        return rows


@contextmanager
def synced_agent(folder, cms, **source):
    """An agent at the default endpoint of a gateway that has synced the CMS, and goes on doing so."""
    with CmsSite(folder, cms, **source).sync().in_process() as agent:
        yield agent


def random_edit(cms, rng):
    articles, categories = sorted(cms.keys("article")), sorted(cms.keys("category"))
    article, category, name = rng.choice(articles), rng.choice(categories), f"edit-{rng.getrandbits(40):x}"
    edits = [
        lambda: cms.create_article(name, name),
        lambda: cms.publish(cms.create_article(name, name)),
        lambda: cms.retitle(article, name),
        lambda: cms.publish(article),
        lambda: cms.unpublish(article),
        lambda: cms.delete_article(article),
        lambda: cms.set_categories(article, rng.sample(categories, rng.randint(1, 2))),
        lambda: cms.set_articles(category, rng.sample(articles, 2)),
        lambda: cms.rename_category(category, name),
        lambda: cms.create_category(name, name) if len(categories) < 10 else cms.delete_category(category),
    ]
    rng.choice(edits)()


def assert_becomes_fresh(site, cms, folder):
    """The site's own sync, with no webhook to help it, brings its mirror to what a first sync gives."""
    fresh = CmsSite(folder, cms).sync().mirrored()
    deadline = time.monotonic() + 60
    while site.mirrored() != fresh and time.monotonic() < deadline:
        time.sleep(0.25)
    assert site.mirrored() == fresh


class ConnectorSuite:
    def test_the_published_magazine_is_all_there_and_nothing_else_shows(self, cms, tmp_path):
        authors = {author["slug"]: author["name"] for author in cms.magazine["authors"]}
        categories = {category["slug"]: category["name"] for category in cms.magazine["categories"]}
        expected = {
            article["slug"]: {
                "title": article["title"],
                "date": article["date"],
                "author": authors[article["author"]],
                "categories": sorted(categories[slug] for slug in article["categories"]),
                "blocks": [
                    [block["style"], block.get("listItem"), block["children"][0]["text"]]
                    for block in portable_text(article["body"])
                ],
                "links": [part["href"] for part in article["body"] if "href" in part],
            }
            for article in cms.magazine["articles"]
            if article["status"] == "published"
        }
        query = f"""*[{cms.articles} && string::startsWith(slug, "article-")]{{slug, "article": {{
            title, "date": {cms.date}, "author": {cms.author}name, "categories": {cms.categories}name | order(@),
            "blocks": {cms.body}[]{{"v": [style, listItem, pt::text(@)]}}.v, "links": {cms.body}[].markDefs[].href
        }}}}"""
        site = CmsSite(tmp_path, cms).sync()
        found = json.loads(vitrine("query", query, "--config", site.config).stdout)  # a tool would crop the long ones
        assert {each["slug"]: each["article"] for each in found} == expected
        assert len(found) == len(expected)
        with site.in_process() as agent:
            context = agent.text("initial_context")
        everything = vitrine("query", "*", "--config", site.config).stdout
        assert "article-0" in everything
        assert "UNSEEN" not in everything + context
        assert not EMAIL_OR_HASH.search(json.dumps(site.mirrored()) + context)
        assert any("UNSEEN draft" in json.dumps(each) for each in site.mirrored().values())

    def test_one_command_serves_the_cms(self, cms, tmp_path):
        query = f'*[{cms.articles} && slug == "article-0"][0].title'
        token = {"VITRINE_SOURCE_TOKEN": cms.source()["token"]}
        done = vitrine("query", query, f"{cms.kind}+{cms.url}", env=token, cwd=tmp_path)
        assert json.loads(done.stdout or "null") == cms.magazine["articles"][0]["title"], done.stderr

    def test_a_wrong_token_is_an_error(self, cms, tmp_path):
        site = CmsSite(tmp_path, cms, token=cms.wrong_token())
        done = vitrine("sync", "--once", "--config", site.config)
        assert done.returncode == 1
        assert "token" in done.stderr and cms.wrong_token() not in done.stderr
        assert site.mirrored() == {}

    def test_what_is_withdrawn_goes_without_a_webhook(self, cms, tmp_path):
        first, second = (cms.create_article(f"withdrawn-{number}", "Withdrawn") for number in (1, 2))
        cms.publish(first)
        cms.publish(second)
        for number in range(12):  # so that they are not among the newest
            cms.publish(cms.create_article(f"newer-{number}", "Newer"))
        with synced_agent(tmp_path, cms, syncSeconds=0.5) as agent:
            count = f'count(*[{cms.articles} && title == "Withdrawn"])'
            assert agent.query(count) == 2
            cms.unpublish(first)
            wait_until(lambda: agent.query(count) == 1, "the unpublished article to go")
            cms.delete_article(second)
            wait_until(lambda: agent.query(count) == 0, "the deleted article to go")

    def test_random_edits_end_in_a_mirror_equal_to_a_fresh_one(self, cms, tmp_path, postgres_url):
        """With two replicas, which both try to sync."""
        rng = random.Random(1)
        site = CmsSite(tmp_path / "site", cms, postgres_url, syncSeconds=0.3).sync()
        with ExitStack() as replicas:
            agent, _ = (replicas.enter_context(site.in_process()) for _ in range(2))
            for _ in range(25):
                random_edit(cms, rng)
            is_extended = cms.extend_model()
            for _ in range(25):
                random_edit(cms, rng)
            assert_becomes_fresh(site, cms, tmp_path / "fresh")
            assert agent.query(is_extended) is True

    def test_so_do_they_with_the_sync_killed_and_the_cms_stopped(self, cms, tmp_path):
        rng = random.Random(2)
        site = CmsSite(tmp_path / "site", cms, syncSeconds=0.2)
        stop_in_round = rng.randrange(1, 5)
        holders = sa.select(tables.mirrors).where(tables.mirrors.c.holder.is_not(None))
        try:
            for number in range(5):
                syncing = site.start_syncing()
                wait_until(lambda: site.execute(holders), "the sync to start")
                for _ in range(rng.randint(0, 8)):
                    random_edit(cms, rng)
                time.sleep(rng.random() * 0.3)
                if number == stop_in_round:
                    cms.restart()
                syncing.kill()
                syncing.wait()
                site.execute(tables.mirrors.update().values(holder=None))  # spares the wait for its lease to run out
            syncing = site.start_syncing()
            assert_becomes_fresh(site, cms, tmp_path / "fresh")
        finally:
            syncing.kill()
            syncing.wait()
