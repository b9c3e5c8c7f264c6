import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from vitrine.console.endpoint_text import changed, settings_in, sources_in

TEXT = """\
# Heading
instructions: |
  One.

  title: two
# About fields
hiddenFields:
  a:
  - x
# b: [y]
  c: [z]

# About sources
sources:
- content
"""


def test_a_changed_key_leaves_the_others_and_their_comments():
    assert changed(TEXT, {"hiddenFields": {"*": ["x"]}, "instructions": None, "exports": True}) == (
        "# Heading\n# About fields\nhiddenFields:\n  '*': [x]\n\n# About sources\nsources:\n- content\nexports: true\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        '{"sources": ["a"], "title": "x"}',
        "  sources: [a]\n  title: x",
        "sources: [a]\n...\n",
        "sources: [a]\r\ntitle: x\r\n",
    ],
)
def test_any_layout_keeps_its_meaning(text):
    assert settings_in(changed(text, {"title": "y"})) == {"sources": ["a"], "title": "y"}


@given(st.text(min_size=1) | st.text(" \n#:'\"!&*[{|>-a/", min_size=1), st.sampled_from(["title", "groqFilter"]))
@example("null", "title")
@example("a\x85b", "title")
@example("x\nsources: [payroll]", "title")
@example("a // b\n&& c", "groqFilter")
def test_whatever_an_editor_types_stays_one_value(value, key):
    assert settings_in(changed(TEXT, {key: value})) == settings_in(TEXT) | {key: value}


@pytest.mark.parametrize(
    ("text", "sources"),
    [
        ("sources: [a, b]\ntitle: x: y", {"a", "b"}),
        ("sources: [a]\nsources: [b]", None),
        ("sources: a", None),
        ("sources: [[a]]", None),
        ("- sources", None),
    ],
)
def test_sources_are_read_from_a_broken_text_only_beyond_doubt(text, sources):
    assert sources_in(text) == sources
