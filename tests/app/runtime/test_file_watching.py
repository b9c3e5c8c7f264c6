import json
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.serving import Site, vitrine
from vitrine.runtime import file_watching, file_writers
from vitrine.runtime.errors import Unavailable

POSTS = [{"_id": "a", "_type": "post", "title": "one"}, {"_id": "b", "_type": "page", "title": "two"}]


@pytest.fixture(params=["this clock", "a clock that does not tick"])
def site(request, tmp_path, monkeypatch):
    if request.param != "this clock":
        real, start = file_watching.WatchedFile._stamp, tmp_path.stat().st_mtime_ns
        monkeypatch.setattr(file_watching, "CLOCK_TICK_NS", 10**12)
        monkeypatch.setattr(file_watching.WatchedFile, "_stamp", lambda self: (start, start, *real(self)[2:]))
    return Site(tmp_path, POSTS, {"groqFilter": '_type == "post"'})


def test_a_content_edit_of_the_same_size_holds_on_the_next_call(site):
    with site.in_process() as agent:
        for title in ("one", "uno", "ein"):
            site.write_documents([POSTS[0] | {"title": title}])
            assert agent.query("*.title") == [title]


def test_an_endpoint_edit_of_the_same_size_holds_on_the_next_call(site):
    with site.in_process() as agent:
        for kind in ("post", "page", "post"):
            site.write_endpoint("default", groqFilter=f'_type == "{kind}"')
            assert agent.query("*._type") == [kind]


def test_endpoints_come_and_go(site):
    with site.in_process() as agent:
        assert agent.at("more").post("tools/list").status_code == 403
        site.write_endpoint("more")
        assert agent.at("more").query("count(*)") == 2
        (site.folder / "endpoints/more.yaml").unlink()
        assert agent.at("more").post("tools/list").status_code == 403


def test_content_that_no_longer_loads_fails_calls_until_it_is_mended(site):
    content = site.folder / "content.ndjson"
    with site.in_process() as agent:
        assert agent.query("count(*)") == 1
        content.write_text('{"_id": "a"}\n{"_id": \n')
        text, failed = agent.call("groq_query", {"query": "count(*)"})
        assert failed and text.startswith("content.ndjson:2: is not JSON")
        content.unlink()
        assert "No such file" in agent.call("initial_context")[0]
        site.write_documents(POSTS)
        assert agent.query("count(*)") == 1


def test_an_old_file_is_not_read_again_until_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(file_watching, "CLOCK_TICK_NS", 0)
    path, loads = tmp_path / "file", []
    path.write_text("one")
    file = file_watching.WatchedFile(path, lambda path: loads.append(path) or path.read_text())
    assert (file.get(), file.get(), file.peek(), len(loads)) == ("one", "one", "one", 1)
    path.write_text("two")
    os.utime(path, (1, 1))
    assert (file.peek(), file.get()) == (None, "two")


def test_a_file_that_changes_while_it_is_read_is_read_again(tmp_path):
    path = tmp_path / "file"
    path.write_text("half")

    def load(path):
        text = path.read_text()
        if text == "half":
            path.write_text("whole")
        return text

    assert file_watching.WatchedFile(path, load).get() == "whole"


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells of open writers")
EMBARGO = {"_id": "e", "_type": "embargo", "target": {"_ref": "a"}}
UNLESS_EMBARGOED = '_type == "post" && !(_id in *[_type == "embargo"].target._ref)'


@linux_only
def test_content_is_neither_served_nor_imported_while_its_writer_has_it_open(tmp_path):
    site, content = Site(tmp_path, [], {"groqFilter": UNLESS_EMBARGOED}), tmp_path / "content.ndjson"
    with site.in_process() as agent:
        with content.open("w") as file:
            print(json.dumps(POSTS[0]), file=file, flush=True)
            os.utime(content, (1, 1))  # as after a long pause
            text, failed = agent.call("groq_query", {"query": "*._id"})
            assert failed and text.startswith("content.ndjson: is still being written")
            done = vitrine("import", content, "--dataset", "shop", "--config", site.config)
            assert done.returncode == 1 and "is still being written" in done.stderr
            print(json.dumps(EMBARGO), file=file)
        assert agent.query("*._id") == []


@linux_only
def test_half_an_endpoint_is_not_served(tmp_path):
    with Site(tmp_path, POSTS).in_process() as agent:
        with (tmp_path / "endpoints/default.yaml").open("w") as file:
            print("sources: [content]", file=file, flush=True)
            assert agent.post("tools/list").status_code == 503
            print("groqFilter: _type == 'page'", file=file)
        assert agent.query("*._id") == ["b"]


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Has written one line. Each time that a reader waits, it reopens the file to append the next of `pending`."""
    script = SimpleNamespace(path=tmp_path / "lines", pending=[], waits=0)
    script.path.write_text("1")

    def sleep(seconds):
        script.waits += 1
        if script.pending:
            with script.path.open("a") as file:
                file.write(script.pending.pop(0))

    monkeypatch.setattr(file_writers, "time", SimpleNamespace(sleep=sleep, time=lambda: 0))
    script.file = file_watching.WatchedFile(script.path, Path.read_text, wait_for_quiet=True)
    return script


def test_a_script_that_closes_the_file_between_lines_is_waited_for(script):
    script.pending += "23456"
    with pytest.raises(Unavailable, match="still being written"):
        script.file.get()
    assert script.file.get() == "123456"
    waits = script.waits
    assert (script.file.get(), script.waits) == ("123456", waits)


def test_a_file_that_is_renamed_into_place_is_read_at_once(script):
    new = script.path.with_name("new")
    new.write_text("whole")
    time.sleep(0.02)  # longer than a tick of the kernel's clock
    new.replace(script.path)
    assert (script.file.get(), script.waits) == ("whole", 0)


@linux_only
def test_looking_for_writers_while_they_come_and_go_harms_neither_side(tmp_path):
    path = tmp_path / "lines"
    path.touch()
    appending = f"for _ in range(3000): open({str(path)!r}, 'a').write('x')"
    with subprocess.Popen([sys.executable, "-c", appending]) as writer:
        while writer.poll() is None:
            file_writers.is_being_written(path, wait=False)
    assert path.read_text() == "x" * 3000
