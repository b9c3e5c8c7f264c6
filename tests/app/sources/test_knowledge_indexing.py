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
