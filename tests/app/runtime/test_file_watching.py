import os

import pytest

from tests.serving import Site
from vitrine.runtime import file_watching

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
