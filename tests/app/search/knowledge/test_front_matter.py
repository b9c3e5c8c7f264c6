import pytest

from vitrine.search.knowledge.front_matter import BadFrontMatter, page_address, split_front_matter


@pytest.mark.parametrize(
    "top",
    [
        "---\nowner: x\n---\n",
        "\n\n---\nowner: x\n---\n",
        "--- \nowner: x\n...\n",
        "<!-- MIT licence -->\n---\nowner: x\n---\n",
        '+++\nowner = "x"\n+++\n',
        '---toml\nowner = "x"\n---\n',
        '{\n  "owner": "x"\n}',
    ],
)
def test_each_generators_front_matter_is_split_off(top):
    assert split_front_matter(f"{top}Body") == ({"owner": "x"}, "Body")


@pytest.mark.parametrize("top", ["---\n---\n", "---\n# owner: x\n---\n"])
def test_front_matter_may_have_no_fields(top):
    assert split_front_matter(f"{top}Body") == ({}, "Body")


@pytest.mark.parametrize(
    "text", ["---\nProse.\n---\nBody", "---\n\nProse.", "{{< note >}}", "{/* x */}", "A\n---\nb: c"]
)
def test_other_beginnings_are_text(text):
    assert split_front_matter(text) == ({}, text)


def test_a_value_gets_a_type_only_where_nothing_is_lost():
    fields, _ = split_front_matter("---\na: [7, 1.5, true, ~, '7', 1.10, 007, no, 2024-01-02]\n---\n")
    assert fields["a"] == [7, 1.5, True, None, "7", "1.10", "007", "no", "2024-01-02"]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("\n---\nDraft: true\nTitle: Tea: a guide\n---\n", 4),
        ("---\ndraft: true\n\nBody", 1),
        ("---\ndraft:true\n---\n", 1),
        ("+++\nDraft = yes\n+++\n", 2),
        ('{\n"draft": true,\n}\n', 3),
    ],
)
def test_fields_that_cannot_be_read_are_refused_with_their_line(text, line):
    with pytest.raises(BadFrontMatter, match=rf"\(line {line}\)"):
        split_front_matter(text)


@pytest.mark.parametrize(
    ("fields", "address"),
    [
        ({"metadata": {"canonical": "https://a.example/tea"}, "url": "/x"}, "https://a.example/tea"),
        ({"canonicalURL": "https://a.example/tea"}, "https://a.example/tea"),
        ({"permalink": "/tea/"}, "https://site.example/docs/tea/"),
        ({"permalink": "/:year/:title/"}, None),
        ({"url": "javascript:alert(1)"}, None),
        ({"url": "//elsewhere.example"}, None),
        ({"url": 7, "slug": "tea"}, None),
    ],
)
def test_the_address_of_a_page(fields, address):
    assert page_address(fields, "https://site.example/docs/") == address
