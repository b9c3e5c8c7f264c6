import pytest

from vitrine.richtext.markdown_writer import to_markdown
from vitrine.richtext.site_markdown import from_site_markdown


def converted(text):
    return to_markdown(from_site_markdown(text))


@pytest.mark.parametrize(
    "text",
    [
        "{% if false %}staff{% endif %}Shown",
        "{%- if nil -%}\nstaff\n\n    {%- endif -%}\nShown",
        "{% unless true %}staff{% else %}Shown{% endunless %}",
        "{% if true %}Shown{% elsif eu %}staff{% else %}staff{% endif %}",
        "{% if eu and false %}staff{% endif %}Shown",
        "{% if false %}{% if eu %}staff{% else %}staff{% endif %}staff{% endif %}Shown",
        "{% if false %}{% for a in b %}staff{% else %}staff{% endfor %}{% endif %}Shown",
        "{% if false %}`staff{% endif %}Shown{% if false %}staff`{% endif %}",
        "{% if false %}staff{% /if %}Shown",
        "Shown\n\n{% if false %}\n\nstaff",
        "{% capture old %}\nstaff\n{% endcapture %}\nShown",
        "{% capture old %}staff{% endcapture %}Shown{% if false %}{{ old }}{% endif %}",
        '{% assign code = "staff" %}Shown',
    ],
)
def test_text_that_the_site_never_shows_is_left_out(text):
    assert converted(text) == "Shown"


def test_a_dead_branch_goes_from_a_condition_that_stays():
    assert converted("{% if false %}staff{% elsif eu %}20{% endif %}") == "{% if false %}{% elsif eu %}20{% endif %}"


@pytest.mark.parametrize(
    "text",
    [
        "{% capture tip %}Unplug it{% endcapture %}{{ tip }}",
        "{% capture tip %}Unplug it{% endcapture %}{% include note.html content=tip %}",
        "{% assign days = 20 %}{{ days }}",
        "{% if eu or false %}20{% endif %}",
        "{% if eu == false %}20{% endif %}",
        "Write `{% if false %}` first.",
        "```\n{% if false %}a{% endif %}\n```",
    ],
)
def test_text_that_the_site_may_show_stays(text):
    assert converted(text) == text


def test_raw_text_stays():
    assert converted("{% raw %}{% if false %}a{% endif %}{% endraw %}") == "{% if false %}a{% endif %}"
