import os

import pytest

from tests import needs
from tests.app.search.knowledge.documents import paragraph, pdf_file, text_at, word_file
from vitrine.runtime.errors import UserError
from vitrine.search.knowledge import converters
from vitrine.search.knowledge.folder import read_folder
from vitrine.search.knowledge.sections import MAX_ENTRY_CHARACTERS

FILLER = "Words that fill the page. " * 150


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def entries(folder, files):
    write(folder, files)
    return {entry["path"]: entry for entry in read_folder(folder).entries}


def test_an_entry_has_its_files_path_a_title_a_summary_and_its_source(tmp_path):
    found = entries(
        tmp_path, {"guides/v1.2.md": "# The *guide*\n\nRead [this](x)\nfirst.\n\n## More", "notes.txt": "Hi"}
    )
    assert [(e["path"], e["title"], e["summary"], e["source"]) for e in found.values()] == [
        ("notes", "notes", "Hi", "notes.txt"),
        ("guides/v1.2", "The guide", "Read this first.", "guides/v1.2.md"),
    ]


def test_front_matter_gives_the_title_and_summary_and_is_not_served(tmp_path):
    text = "\ufeff---\r\ntitle: 2024\r\ndescription: A year.\r\nowner: x\r\n---\r\nBody"
    entry = entries(tmp_path, {"a.md": text})["a"]
    assert (entry["title"], entry["summary"], entry["body"]) == ("2024", "A year.", "Body")


def test_a_long_file_is_split_at_its_headings_as_deep_as_it_must_be(tmp_path):
    text = (
        f"# Manual\n\nIntro.\n\n## Set up\n\n```\n# comment\n```\n\n### Linux\n\n{FILLER}\n\n### macOS\n\n{FILLER}"
        "\n\n## FAQ\n\n### Short\n\nYes.\n\n## FAQ\n\nAgain."
    )
    found = entries(tmp_path, {"manual.md": text})
    below = ["set-up", "set-up/linux", "set-up/macos", "faq", "faq-2"]
    assert list(found) == ["manual", *(f"manual/{path}" for path in below)]
    assert found["manual/set-up/linux"]["trail"] == ["Manual", "Set up"]
    assert " ".join(entry["body"] for entry in found.values()).split() == text.split()


@pytest.mark.parametrize("text", [f"{FILLER}\n\n" * 5, "x" * 20_000])
def test_long_text_without_headings_is_cut_into_parts_and_none_is_lost(tmp_path, text):
    found = entries(tmp_path, {"log.txt": text})
    assert list(found)[:2] == ["log", "log/part-2"]
    assert all(len(entry["body"]) <= MAX_ENTRY_CHARACTERS for entry in found.values())
    assert "".join("".join(entry["body"] for entry in found.values()).split()) == "".join(text.split())


def test_a_section_gives_way_to_a_file_that_arrives_later(tmp_path):
    before = entries(tmp_path, {"a.md": f"# A\n\n## B\n\n{FILLER}\n\n## C\n\n{FILLER}"})
    write(tmp_path, {"a/b.md": "A file."})
    after = read_folder(tmp_path, before.values()).entries
    assert {entry["path"]: entry["source"] for entry in after} == {
        "a": "a.md",
        "a/b-2": "a.md",
        "a/c": "a.md",
        "a/b": "a/b.md",
    }


def test_html_loses_its_furniture(tmp_path):
    html = "<title>Returns</title><nav>Home</nav><script>x()</script><h2>When</h2><p>Within <b>30</b> days.</p>"
    entry = entries(tmp_path, {"returns.HTML": html})["returns"]
    assert (entry["title"], entry["body"]) == ("Returns", "## When\n\nWithin **30** days.")


def test_word_headings_are_kept(tmp_path):
    needs.module("mammoth")
    styles = [
        ("Heading1", "Policy"),
        ("Heading2", "Leave"),
        ("Normal", FILLER),
        ("Heading2", "Pay"),
        ("Normal", FILLER),
    ]
    file = word_file("".join(paragraph(text, style=style) for style, text in styles))
    found = entries(tmp_path, {"hr.docx": file})
    assert {path: entry["title"] for path, entry in found.items()} == {
        "hr": "Policy",
        "hr/leave": "Leave",
        "hr/pay": "Pay",
    }


def test_a_word_file_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    needs.module("mammoth")
    monkeypatch.setattr(converters, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(UserError, match=r"big\.docx: it unpacks"):
        entries(tmp_path, {"big.docx": word_file(paragraph("x" * 20_000))})


def test_a_pdf_is_split_at_its_bookmarks(tmp_path):
    needs.module("pypdfium2")
    pages = text_at(10, 700, f"It is hot. {FILLER}"), text_at(10, 700, FILLER)
    found = entries(tmp_path, {"oven.pdf": pdf_file(*pages, bookmarks=["Safety", "Cleaning"])})
    assert list(found) == ["oven", "oven/safety", "oven/cleaning"]
    assert found["oven/safety"]["summary"].startswith("It is hot.")


def test_every_unreadable_file_is_named(tmp_path):
    folder = tmp_path / "docs"
    bad = {
        "a.pdf": "nonsense",
        "b.docx": "nonsense",
        "c.md": b"\xe9t\xe9",
        "scan.pdf": pdf_file(""),
        "fine.txt": "x",
    }
    write(folder, bad | {"fine.md": "Fine.", "../private.md": "Private."})
    (folder / "outside.md").symlink_to(tmp_path / "private.md")
    (folder / "dangling.md").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.md")
    with pytest.raises(UserError) as refusal:
        read_folder(folder)
    named = {line.split(": ")[0].removeprefix(f"{folder}/") for line in str(refusal.value).splitlines()[1:]}
    assert named == {*bad, "outside.md", "dangling.md", "pipe.md"}


@pytest.mark.parametrize(("name", "message"), [(".", "no file to index"), ("misspelt", "No such file")])
def test_an_empty_or_missing_folder_is_refused(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        read_folder(tmp_path / name)


def test_only_changed_files_are_converted_again(tmp_path):
    before = entries(tmp_path, {"same.md": "1", "edited.md": "2", "gone.md": "3", ".git/x.md": "4", "logo.png": "5"})
    write(tmp_path, {"node_modules/theme/README.md": "6"})
    (tmp_path / "gone.md").unlink()
    write(tmp_path, {"edited.md": "two"})
    reading = read_folder(tmp_path, before.values())
    assert (reading.converted, reading.unchanged, reading.gone) == (["edited.md"], ["same.md"], ["gone.md"])
    assert reading.skipped == ["logo.png"]
    assert reading.entries == read_folder(tmp_path).entries


@pytest.mark.parametrize(
    "text", ["---\rtitle: Tea\rowner: x\r---\rBody", '+++\ntitle = "Tea"\nowner = "x"\n+++\nBody'], ids=["CR", "TOML"]
)
def test_other_front_matter_is_not_served_either(tmp_path, text):
    entry = entries(tmp_path, {"a.md": text})["a"]
    assert (entry["title"], entry["body"]) == ("Tea", "Body")


def test_front_matter_that_does_not_parse_is_refused_and_prose_between_rules_is_kept(tmp_path):
    prose = "---\nWarning: hot: very\n---\nBody"
    assert entries(tmp_path, {"a.md": prose})["a"]["body"] == "---\n\n## Warning: hot: very\n\nBody"
    with pytest.raises(UserError, match=r"b\.md: its front matter does not parse"):
        entries(tmp_path, {"b.md": "---\ntitle: Tea: a guide\nowner: x\n---\nBody"})


def test_html_as_older_editors_save_it(tmp_path):
    entry = entries(tmp_path, {"a.html": '<html>\r<META NAME="Description" CONTENT="About">\r<h1>Menu</h1>\r'})["a"]
    assert (entry["summary"], entry["body"]) == ("About", "# Menu")


def test_html_is_read_in_the_encoding_that_it_declares_and_refused_if_it_declares_none(tmp_path):
    page = '<meta charset="windows-1252"><p>£20'.encode("cp1252")
    assert entries(tmp_path, {"a.html": page})["a"]["body"] == "£20"
    with pytest.raises(UserError, match=r"b\.html: it is not UTF-8 text, and no <meta charset>"):
        entries(tmp_path, {"b.html": "<p>£20".encode("cp1252")})


def test_every_section_of_a_page_has_its_address(tmp_path):
    text = f"---\ncanonical: https://example.com/a\n---\n## B\n\n{FILLER}\n\n## C\n\n{FILLER}"
    found = entries(tmp_path, {"a.md": text, "b.md": "No address."})
    assert [entry.get("url") for entry in found.values()] == [*["https://example.com/a"] * 3, None]


def test_a_path_has_its_accents_composed(tmp_path):
    assert list(entries(tmp_path, {"cafe\u0301.md": "Open"})) == ["caf\u00e9"]
