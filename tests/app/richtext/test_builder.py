import pytest

from vitrine.richtext.builder import PortableTextBuilder
from vitrine_groq import Budget
from vitrine_groq.functions.portable_text import text
from vitrine_groq.text.passages import passages


@pytest.fixture
def builder():
    return PortableTextBuilder()


def plain(blocks):
    return text(Budget(), blocks)


def test_a_heading_with_a_link(builder):
    with builder.block("h2"):
        builder.text(" See ")
        with builder.link("https://example.com"):
            builder.text("the ", "em")
            builder.text("prices\n", "em")
    with builder.block():
        builder.text(" ")
    assert builder.build() == [
        {
            "_type": "block",
            "_key": "b0",
            "style": "h2",
            "markDefs": [{"_type": "link", "_key": "link0", "href": "https://example.com"}],
            "children": [
                {"_type": "span", "_key": "s0", "text": "See ", "marks": []},
                {"_type": "span", "_key": "s1", "text": "the prices", "marks": ["link0", "em"]},
            ],
        }
    ]


def test_list_items_keep_their_numbers_and_what_is_inside_them(builder):
    with builder.listing(numbered=True, start=4):
        with builder.item():
            builder.text("Unplug")
            builder.code("off")
            with builder.listing(numbered=False), builder.item():
                builder.text("Wait")
        with builder.item():
            builder.image(asset="photo")
    names = ("listItem", "level", "listNumber", "inListLevel")
    assert [tuple(map(block.get, names)) for block in builder.build()] == [
        ("number", 1, 4, None),
        (None, None, None, 1),
        ("bullet", 2, None, None),
        ("number", 1, 5, None),
        (None, None, None, 1),
    ]


def table(builder, *rows):
    with builder.table():
        for row in rows:
            with builder.row():
                for words, options in row:
                    with builder.cell(**options):
                        builder.text(words)
    return builder.build()


def test_a_merged_cell_is_repeated_so_that_no_value_changes_column(builder):
    (block,) = table(
        builder,
        [("Zone", {"header": True}), ("Price", {"header": True, "columns": 2})],
        [("North", {"rows": 2}), ("4", {}), ("5", {})],
        [("12", {}), ("a\tb\nc", {})],
    )
    assert (block["style"], block["headerRows"]) == ("table", 1)
    assert plain(block) == "Zone\tPrice\tPrice\nNorth\t4\t5\nNorth\t12\ta b\u2028c"


def test_a_table_whose_merged_cells_would_be_huge_is_kept_as_lines(builder):
    (block,) = table(builder, [("wide", {"columns": 10**9})], [("a", {}), ("b", {})])
    assert (block["style"], plain(block)) == ("normal", "wide\na\tb")


def test_code_and_captions_are_text_to_queries_and_to_search(builder):
    builder.code("  print(1)\n", "python")
    builder.image(asset="photo", caption="A kettle")
    blocks = builder.build()
    assert plain(blocks) == "  print(1)\n\nA kettle"
    assert passages(blocks) == ["  print(1)", "A kettle"]


@pytest.mark.parametrize(
    ("before", "mark", "script", "after", "expected"),
    [
        ("10", "sup", "5", " cycles", "10^5 cycles"),
        ("10", "sup", "-3 ", "m", "10^-3 m"),
        ("2", "sup", "n+1", "", "2^(n+1)"),
        ("x", "sup", "2", "y", "x^(2)y"),
        ("1", "sup", "st", "", "1st"),
        ("$20", "sup", "[1]", "", "$20[1]"),
        ("Acme", "sup", "®", "", "Acme®"),
        ("H", "sub", "2", "O", "H2O"),
        ("log", "sub", "2", "8", "log_(2)8"),
        ("101", "sub", "2", "", "101_2"),
    ],
)
def test_raised_and_lowered_text_keeps_its_meaning(builder, before, mark, script, after, expected):
    builder.text(before)
    builder.text(script, mark)
    builder.text(after)
    assert plain(builder.build()) == expected
