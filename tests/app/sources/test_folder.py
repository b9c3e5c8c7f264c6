import shutil
from datetime import UTC, datetime, timedelta

import pytest

from tests.app.search.knowledge.test_folder import write
from tests.app.search.knowledge.test_publishing import page
from tests.databases import wait_until
from tests.serving import Site
from vitrine.runtime import folder_watching
from vitrine.sources.files import folders

TITLES = "*[defined(title)] | order(title).title"


@pytest.fixture(params=["events", "polling"])
def agent(request, tmp_path, monkeypatch):
    if request.param == "polling":
        monkeypatch.setattr(folder_watching, "file_system", lambda device: "nfs")
    write(tmp_path / "site/content", {"post/a.md": page("title: A"), "post/b.md": page("title: B")})
    with Site(tmp_path, sources={"content": {"folder": "site/content"}}).in_process() as agent:
        assert agent.query(TITLES) == ["A", "B"]
        yield agent


@pytest.fixture
def content(tmp_path):
    return tmp_path / "site/content"


def test_a_call_sees_every_save_before_it(agent, content):
    for number in range(10):  # of one size, and within a tick of the clock
        (content / "post/a.md").write_text(page(f"title: A{number}"))
        assert agent.query(TITLES) == [f"A{number}", "B"]
    write(content, {"new/deep/c.md": page("title: C"), "post/.b.tmp": page("title: B\ndraft: true")})
    (content / "post/.b.tmp").replace(content / "post/b.md")
    assert agent.query(TITLES) == ["A9", "C"]
    (content / "new").rename(content / "moved")
    write(content, {"moved/deep/c.md": page("title: D")})
    assert agent.query("*[title == 'D']._id") == ["moved/deep/c"]
    shutil.rmtree(content / "moved")
    assert agent.query(TITLES) == ["A9"]


def test_one_file_can_withdraw_others(agent, content):
    write(content, {"post/_index.md": page("draft: true")})
    assert agent.query(TITLES) == []
    (content / "post/_index.md").unlink()
    assert agent.query(TITLES) == ["A", "B"]
    write(content.parent, {"config/_default/hugo.toml": "ignoreFiles = ['b.md$']"})
    assert agent.query(TITLES) == ["A"]


def test_a_write_through_a_hard_link_and_a_swap_of_the_whole_site_are_seen(agent, content, tmp_path):
    write(tmp_path, {"elsewhere.md": page("title: C"), "next/content/a.md": page("title: Z")})
    (content / "c.md").hardlink_to(tmp_path / "elsewhere.md")
    assert agent.query(TITLES) == ["A", "B", "C"]
    (tmp_path / "elsewhere.md").write_text(page("title: D"))
    assert agent.query(TITLES) == ["A", "B", "D"]
    content.parent.rename(tmp_path / "old")
    (tmp_path / "next").rename(content.parent)
    assert agent.query(TITLES) == ["Z"]


def test_only_changed_files_are_parsed_again(agent, content, monkeypatch):
    parsed, read_entries = [], folders.read_entries
    monkeypatch.setattr(folders, "read_entries", lambda path, data: parsed.append(path) or read_entries(path, data))
    (content / "post/a.md").write_text(page("title: New"))
    (content / "post/b.md").touch()
    assert (agent.query(TITLES), parsed) == (["B", "New"], ["post/a.md"])


def test_calls_fail_while_a_file_is_broken_or_half_written_and_only_the_log_names_it(
    agent, content, monkeypatch, caplog
):
    monkeypatch.setattr(folders, "WRITER_SECONDS", 0.02)
    with (content / "post/a.md").open("w") as file:
        failures = [str(agent.call("groq_query", {"query": "*"}))]
        file.write(page("title: A\nlead: Tea: a guide"))
    failures += [str(agent.call("groq_query", {"query": "*"})) for _ in range(2)]
    assert all("is broken or is being saved" in failure and "a.md" not in failure for failure in failures)
    assert "post/a.md: is still being written" in caplog.text and caplog.text.count("post/a.md:3: ") == 1
    (content / "post/a.md").write_text(page("title: Mended"))
    assert agent.query(TITLES) == ["B", "Mended"]


def test_pages_appear_and_expire_on_time_with_no_save(agent, content):
    due = (datetime.now(UTC) + timedelta(seconds=0.3)).isoformat()
    write(content, {"post/a.md": page(f"title: A\ndate: {due}"), "post/b.md": page(f"title: B\nexpiryDate: {due}")})
    wait_until(lambda: agent.query(TITLES) == ["A"], "one page to appear and the other to expire")
