import pytest

from vitrine.richtext.comments import without_comments

COMMENTS = [
    "<!-- staff -->",
    "<!-- staff\n\nonly -->",
    "{/* staff */}",
    "{\n  // staff\n}",
    "%%staff%%",
    "%%\nstaff\n\nonly\n%%",
    "{% comment %}staff{% endcomment %}",
    "{%- comment -%}\nstaff\n{%- endcomment -%}",
    "{% comment %}staff{% comment %}staff{% endcomment %}staff{% endcomment %}",
    "{% # staff %}",
    '{::comment by="me"}staff{:/}',
    "{::comment}staff{:/comment}",
    "{{< comment >}}staff{{< /comment >}}",
]


@pytest.mark.parametrize("comment", COMMENTS)
def test_a_comment_leaves_no_trace(comment):
    assert without_comments(f"One {comment} two {comment}\n\n{comment}\n\n- a\n{comment}\n- b") == "One two\n\n- a\n- b"


@pytest.mark.parametrize("comment", COMMENTS)
@pytest.mark.parametrize(
    "code",
    ["```html\n@\n```", "~~~\n```\n@\n~~~", "- item\n\n  ````\n  @\n  ````", "{% highlight x %}@{% endhighlight %}"],
)
def test_a_comment_in_a_code_block_stays(comment, code):
    block = code.replace("@", comment)
    assert without_comments(f"{block}\n\n{comment}\n\nEnd") == f"{block}\n\nEnd"


@pytest.mark.parametrize(
    "text",
    [
        "Write `<!-- x -->` or ``a ` %%x%%``.",
        "Code:\n\n    <!-- x -->\n",
        "> ```\n> %% x\n> ```",
        r"Escaped \<!-- x --> and \%%.",
        "It is 100%% true, and <!-- is how one starts.",
        "{{</* shortcode */>}}\n\n[top]: #top",
    ],
)
def test_what_only_looks_like_a_comment_stays(text):
    assert without_comments(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "<!--\n```\nstaff\n-->\n\nShown\n\n<!-- staff -->\n\n```\ncode\n```",
        "%%\n```mermaid\n%% staff\n```\nstaff\n%%\nShown",
        "Shown, it`s so\n<!-- staff `x` -->",
        "- Shown `\n- b %%staff%% `",
        "Shown\n\n[//]: # (staff)\n[comment]: <> (staff)",
        'Shown\n\n[//]: # (staff\nstaff)\n[//]: #\n  "staff\nstaff"',
        "Shown\n\n<!-- staff\n\nstaff",
        "Shown\n\n%%\nstaff",
        "- Shown\n\n    <!-- staff -->",
    ],
)
def test_code_marks_and_missing_ends_do_not_let_a_comment_through(text):
    result = without_comments(text)
    assert "Shown" in result and "staff" not in result


def test_indented_text_is_not_code_in_mdx():
    assert without_comments("<Tabs>\n\n    {/* staff */}\n</Tabs>", indented_code=False) == "<Tabs>\n\n</Tabs>"
