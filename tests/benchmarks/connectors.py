"""Each connector against its real CMS: the first sync, webhooks, an idle sync, and a lookup's CPU. Needs Linux.

    python -m tests.benchmarks.connectors [--articles 300] [--only strapi directus]

It installs the servers as tests/cms does, which takes minutes the first time.
"""

import argparse
import asyncio
import json
import time
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpx

from tests import needs
from tests.benchmarks.calls import cpu_seconds
from tests.cms.suite import CmsSite
from tests.serving import TOKEN
from vitrine.connectors import listing
from vitrine.connectors.connector import CmsSettings
from vitrine.connectors.sync import Observer
from vitrine.service.gateway import Gateway
from vitrine.settings.config import load_settings
from vitrine.sources.api_client import in_parallel

KINDS = sorted(path.parent.name for path in needs.ROOT.glob("tests/cms/*/driver.py"))
HOOK_SECRET = "the-secret-of-the-benchmark"
LARGE_SITE = 10_000  # articles
IDLE_ROUNDS = 4
LOOKUP_SECONDS = 3

# How to ask each CMS's own MCP server for one article, by its slug.
OWN_LOOKUPS = {
    "strapi": lambda slug: ("list_article", {"filters": {"slug": {"$eq": slug}}, "status": "published"}),
    "directus": lambda slug: (
        "items",
        {"action": "read", "collection": "articles", "query": {"filter": {"slug": {"_eq": slug}}}},
    ),
}


@contextmanager
def recorded_requests():
    requests, send = [], httpx.AsyncClient.send

    async def recording(client, request, **options):
        reply = await send(client, request, **options)
        requests.append(reply.request)
        return reply

    with patch.object(httpx.AsyncClient, "send", recording):
        yield requests


async def first_sync(site):
    """Its seconds, and its requests."""
    gateway = Gateway(load_settings(site.config))
    gateway.database.migrate()
    with recorded_requests() as requests:
        began = time.perf_counter()
        await gateway.syncs.sources["content"].sync(Observer("content"), gateway.database).once()
        seconds = time.perf_counter() - began
    await gateway.close()
    return seconds, requests


async def download(requests):
    """The seconds that these requests take, as many at a time as a sync makes, with nothing done with the replies."""
    async with httpx.AsyncClient(timeout=120) as http:
        began = time.perf_counter()
        await in_parallel(http.send, requests)
        return time.perf_counter() - began


async def idle_requests(site):
    """Those of one idle round, and those that the periodic listing of everything adds to it."""
    gateway = Gateway(load_settings(site.config))
    source, counts, done = gateway.syncs.sources["content"], [], asyncio.Event()
    relisting = patch.object(listing, "RELIST_SECONDS", 0)

    class Counting(Observer):
        def synced(self, outcome):
            counts.append(len(requests))
            requests.clear()
            if len(counts) == IDLE_ROUNDS:
                relisting.start()
            elif len(counts) > IDLE_ROUNDS:
                done.set()

        def failed(self, error, pause):
            done.set()
            raise error

    with recorded_requests() as requests:
        syncing = asyncio.create_task(source.sync(Counting("content"), gateway.database).run())
        await done.wait()
        syncing.cancel()
        await asyncio.wait([syncing])
    relisting.stop()
    await gateway.close()
    idle, with_listing = counts[IDLE_ROUNDS - 1 : IDLE_ROUNDS + 1]
    return idle, with_listing - idle


def webhook_seconds(cms, agent, number):
    """From the webhook to the first answer that shows its change: for a new article, and for its deletion."""

    def until(count):
        began, body = time.perf_counter(), b"{}"
        agent.http.post(
            "/hooks/content", content=body, headers=cms.webhook_headers(HOOK_SECRET, body)
        ).raise_for_status()
        while agent.query(f"count(*[{cms.articles} && slug == $slug])", {"slug": slug}) != count:
            assert time.perf_counter() - began < 120, "the change was never served"
            time.sleep(0.02)
        seconds = time.perf_counter() - began
        time.sleep(listing.SETTLE_SECONDS)  # lets the round end
        return seconds

    slug = f"announced-{number}"
    article = cms.create_article(slug, "Announced")
    cms.publish(article)
    published = until(1)
    cms.delete_article(article)
    return published, until(0)


def lookup_cpu(cms, url, token, pid, lookup):
    """The server's CPU seconds for each call that reads one whole article."""
    articles = [article for article in cms.magazine["articles"][:7] if article["status"] == "published"]
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}

    def call_for(seconds):
        calls, deadline = 0, time.monotonic() + seconds
        while time.monotonic() < deadline:
            article = articles[calls % len(articles)]
            params = dict(zip(("name", "arguments"), lookup(article["slug"]), strict=True))
            text = http.post(url, json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).text
            assert article["title"] in text and article["body"][1]["paragraph"][:60] in text, text[:1000]
            calls += 1
        return calls

    with httpx.Client(headers=headers, timeout=120) as http:
        call_for(LOOKUP_SECONDS)  # warms it up
        before = cpu_seconds(pid)
        calls = call_for(LOOKUP_SECONDS)
        return (cpu_seconds(pid) - before) / calls


def measure(cms, folder):
    articles = len(cms.magazine["articles"])
    asyncio.run(first_sync(CmsSite(folder / "warm-up", cms)))
    site = CmsSite(folder / "site", cms, syncSeconds=300)
    seconds, requests = asyncio.run(first_sync(site))
    bare = asyncio.run(download(requests))
    print(f"  first sync: {seconds:.2f} s for {len(requests)} requests, {seconds / bare:.1f} times their bare download")

    idle, relisting = asyncio.run(idle_requests(CmsSite(folder / "site", cms, syncSeconds=0.5)))
    # Of an idle sync, only the periodic listing grows with the site, and at most in proportion.
    listings = relisting * max(1, LARGE_SITE / articles) * 60 / listing.RELIST_SECONDS
    a_minute = idle * 60 / CmsSettings.model_fields["sync_seconds"].default + listings
    print(f"  idle: {idle} requests a round, {relisting} a listing; at most {a_minute:.0f} a minute at {LARGE_SITE:,}")

    site = CmsSite(folder / "site", cms, syncSeconds=300, webhookSecret=HOOK_SECRET)
    with site.serve() as server:
        server.agent.query("count(*)")
        publications, deletions = zip(*(webhook_seconds(cms, server.agent, n) for n in range(3)), strict=True)
        for name, times in {"publication": publications, "deletion": deletions}.items():
            print(f"  webhook to served, for a {name}: {median(times):.2f} s, and {max(times):.2f} s at most")
        if own_lookup := OWN_LOOKUPS.get(cms.kind):

            def groq(slug):
                return "groq_query", {"query": f"*[{cms.articles} && slug == {json.dumps(slug)}][0]"}

            ours = lookup_cpu(cms, f"{server.url}/mcp/default", TOKEN, server.process.pid, groq)
            own = lookup_cpu(cms, cms.ready["mcpUrl"], cms.ready["mcpToken"], cms.process.pid, own_lookup)
            print(f"  lookup: {ours * 1000:.2f} ms of CPU, 1/{own / ours:.0f} of its own server's {own * 1000:.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--articles", type=int, default=300)
    parser.add_argument("--only", nargs="+", choices=KINDS, default=KINDS)
    arguments = parser.parse_args()
    for kind in arguments.only:
        print(f"{kind}, {arguments.articles:,} articles", flush=True)
        with (
            import_module(f"tests.cms.{kind}.driver").DRIVER(arguments.articles) as cms,
            TemporaryDirectory() as folder,
        ):
            measure(cms, Path(folder))


if __name__ == "__main__":
    main()
