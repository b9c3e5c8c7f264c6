"""What a large folder costs a lookup, and what a large WordPress export costs an import. Needs Linux.

    python -m tests.benchmarks.content_files [--files 5000] [--megabytes 500]

Either is skipped if its size is 0.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tests import wxr
from tests.serving import VITRINE, Site

TARGET_RATIO = 3
TARGET_MEGABYTES = 300
LOOKUPS = 2000

_random = random.Random(1)
WORDS = ["".join(_random.choices("etaoinshrdlu", k=_random.randint(2, 9))) for _ in range(5000)] + ["it's", "-"] * 30


def paragraphs(count):
    return [" ".join(_random.choices(WORDS, k=80)) + "." for _ in range(count)]


def write_page(folder, number):
    page = folder / f"content/post/{number % 100}/{number}.md"
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(f"---\ntitle: Page {number}\ndate: 2024-01-02\n---\n" + "\n\n".join(paragraphs(4)))


def look_up(agent):
    assert agent.query("*[_id == $id][0].title", {"id": "post/0/0"}) == "Page 0"


def processor_milliseconds(server, action, repeats=1):
    def used():
        ticks = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return sum(map(int, ticks)) * 1000 / os.sysconf("SC_CLK_TCK")

    before = used()
    for _ in range(repeats):
        action()
    return (used() - before) / repeats


def folder_lookups(root, files):
    """Compares the gateways' own processor time, which leaves out the client's and other load on the machine."""
    sites = {"a file source": Site(root / "file", [{"_id": "post/0/0", "title": "Page 0"}])}
    for count in (1, files):
        for number in range(count):
            write_page(root / str(count), number)
        sites[f"a folder of {count:,}"] = Site(root / str(count), sources={"content": {"folder": "content"}})
    with ExitStack() as stack:
        servers = [stack.enter_context(site.serve()) for site in sites.values()]
        agents = [server.agent for server in servers]
        agents[-1].http.timeout = 300
        first = [processor_milliseconds(server, partial(look_up, server.agent)) for server in servers]
        time.sleep(2)  # until no file counts as recent
        times = [processor_milliseconds(server, partial(look_up, server.agent), LOOKUPS) for server in servers]

        def save_and_look_up():
            write_page(root / str(files), 1)
            look_up(agents[-1])

        after_save = processor_milliseconds(servers[-1], save_and_look_up, 10)
    for name, milliseconds in zip(sites, times, strict=True):
        print(f"A lookup in {name}: {milliseconds:.2f} ms")
    ratio = times[-1] / min(times[:-1])
    print(f"Ratio {ratio:.2f}. First call {first[-1] / 1000:.1f} s. A call after a save {after_save:.0f} ms.")
    return ratio <= TARGET_RATIO


def wordpress_import(root, megabytes):
    """Classic and block posts by turns, each with a comment, a tag and an image."""
    count = 0
    with (root / "export.xml").open("w") as file:
        file.write(wxr.HEAD)
        while file.tell() < megabytes * 1e6:
            count += 2
            form = "{}" if count % 4 else "<!-- wp:paragraph -->\n<p>{}</p>\n<!-- /wp:paragraph -->"
            more = wxr.COMMENT + f'<category domain="post_tag" nicename="t{count % 999}">Tag</category>'
            text = "\n\n".join(map(form.format, paragraphs(8)))
            file.write(wxr.item(count, text, meta={"_thumbnail_id": count + 1}, more=more))
            image = {"post_type": "attachment", "status": "inherit", "attachment_url": f"/{count}.jpg"}
            file.write(wxr.item(count + 1, post_parent=count, **image))
        file.write(wxr.TAIL)
    with subprocess.Popen([*VITRINE, "import", "export.xml", "--dataset", "site"], cwd=root) as process:
        _, status, usage = os.wait4(process.pid, 0)
    peak, seconds = usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime
    print(f"{megabytes} MB with {count:,} items: peak memory {peak:.0f} MB, {seconds:.0f} s of the processor.")
    return status == 0 and peak < TARGET_MEGABYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--megabytes", type=int, default=500)
    options = parser.parse_args()
    with TemporaryDirectory() as root:
        sizes = {folder_lookups: options.files, wordpress_import: options.megabytes}
        met = [measure(Path(root), size) for measure, size in sizes.items() if size]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
