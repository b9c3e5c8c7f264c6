from tests.serving import Site, vitrine


def index(site):
    return "index", site.folder / "docs", "--knowledge-base", "handbook", "--config", site.config


def test_a_folder_that_lacks_most_files_is_refused_unless_that_is_meant(tmp_path):
    site = Site(tmp_path)
    (tmp_path / "docs").mkdir()
    files = [tmp_path / "docs" / f"{number}.md" for number in range(12)]
    for file in files:
        file.write_text("Text.")
    vitrine(*index(site), check=True)
    for file in files[5:]:
        file.unlink()
    refused = vitrine(*index(site))
    assert refused.returncode == 1 and "7 of the 12 files of handbook" in refused.stderr
    assert "7 removed" in vitrine(*index(site), "--allow-shrink").stdout


def test_pages_that_become_drafts_are_withdrawn_and_named_however_many_they_are(tmp_path):
    site = Site(tmp_path, sources={"content": {"knowledgeBase": "handbook"}})
    (tmp_path / "docs").mkdir()
    with site.in_process() as agent:
        for draft in ("false", "true"):
            for number in range(12):
                (tmp_path / "docs" / f"{number}.md").write_text(f"---\ndraft: {draft}\n---\nA recall.")
            done = vitrine(*index(site), check=True)
            assert ("A recall." in agent.text("initial_context")) == (draft == "false")
    assert "Left out 12" in done.stdout and "  7.md: draft\n" in done.stdout
