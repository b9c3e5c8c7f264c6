import pytest

from vitrine.richtext.html import from_html, plain_text
from vitrine.richtext.markdown import from_markdown


def texts(blocks):
    return ["".join(span.get("text", "") for span in block["children"]) for block in blocks if "children" in block]


def marked(blocks):
    return [(span["text"], *span["marks"]) for block in blocks for span in block["children"]]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p> a \n <b> b </b> <i>c</i> <br> d </p>e<div>f<p>g</div>", ["a b c\nd", "e", "f", "g"]),
        ("Fish &amp; chips &#8211; &lt;b&gt;", ["Fish & chips – <b>"]),
        ("<!-- wp:paragraph --><p>a<!-- staff only -->b</p><script>x()</script><style>p{}</style>", ["ab"]),
        ('a<p hidden>x</p><p style="color:red; DISPLAY: none">x<script>y</script></p><template>x</template>', ["a"]),
        ("<p>&nbsp;</p><p><br></p><select><option>x</select><svg><title>x</title><text>Label</text></svg>", ["Label"]),
        ("10<sup>5</sup>, $19<sup>99</sup>, 2<sup>n<b>+1</b></sup>", ["10^5, $19^99, 2^(n+1)"]),
        ("2<sup>2<sup>3</sup></sup> x<sub>i<sup>2</sup></sub>", ["2^(2^(3)) x_(i^(2))"]),
        ('10<sup style="vertical-align: super">5</sup>', ["10^5"]),
        ('10<span style="vertical-align: super">5</span>', ["10^5"]),
        ('$20<sup><a href="#n">1</a></sup>, $5<a href="#m"><sup>2</sup></a> <a href="#r">↩︎</a>', ["$20[1], $5[2]"]),
        ('<a href="/a#b">10<sup>5</sup></a>', ["10^5"]),
        ("<q>Hi</q> <ruby>漢<rp>(</rp><rt>kan</rt><rp>)</rp></ruby>", ["“Hi” 漢(kan)"]),
        ("<math><mn>3</mn><mo>+</mo><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", ["3+(1/2)"]),
        ("<math><msqrt><msup><mn>10</mn><mn>5</mn></msup></msqrt></math>", ["√(10^5)"]),
        ('<math><semantics><mi>x</mi><annotation encoding="application/x-tex">x^2</annotation></math>', ["x^2"]),
        ('Nice <img class="emoji" alt="🙂" src="e.png">!', ["Nice 🙂!"]),
        ("<details><summary>Why?</summary>Because.</details><dl><dt>A<dd>B</dl>", ["Why?", "Because.", "A", "B"]),
        ('<video><source src="/a.mp4">No video</video><iframe title="Talk" src="/t"></iframe>', ["/a.mp4", "Talk"]),
        ("<pre>  a &lt; b<br><span>c</span></pre><pre><div>1</div><div>2</div></pre>", ["  a < b\nc", "1\n2"]),
        ("<pre>x<sup>2</sup>\n  y</pre>", ["x^2\n  y"]),
        ('<span style="display: block">1</span><b style="display:block">2</b>', ["1", "2"]),
        ("<div>" * 3000 + "deep", ["deep"]),
        ("<table><td>a" * 30, ["\u2028".join("a" * 30)]),
        ("", []),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_text_is_what_a_reader_sees(html, expected):
    assert texts(from_html(html)) == expected


def test_marks():
    blocks = from_html('<del>$20</del><b><i>$15</i></b><span style="text-decoration: line-through">no</span><kbd>K')
    assert marked(blocks) == [
        ("$20", "strike-through"),
        ("$15", "strong", "em"),
        ("no", "strike-through"),
        ("K", "code"),
    ]


def test_links_are_absolute_and_never_scripts():
    html = '<a href="../b">1</a><a href=" java\nScript:x()">2</a><a href="//[">3</a><a name="top">4</a>'
    (block,) = from_html(html, base_url="https://example.com/a/c/")
    assert [link["href"] for link in block["markDefs"]] == ["https://example.com/a/b"]
    assert texts([block]) == ["1234"]


def test_styles():
    html = '<h2>A</h2><blockquote><p>B</p><cite>C</cite></blockquote><pre><code class="language-js">d()</code></pre>'
    blocks = from_html(html)
    assert [block["style"] for block in blocks] == ["h2", "blockquote", "blockquote", "code"]
    assert blocks[-1]["language"] == "js"


def test_an_image_refers_to_its_asset_and_is_followed_by_its_caption():
    html = '<figure><a href="/big"><img src="/a.png" alt="A cat"></a><figcaption>Tom</figcaption></figure>'
    image, caption = from_html(html, base_url="https://x.test", asset_id={"https://x.test/a.png": "cat"}.get)
    assert image == {
        "_type": "image",
        "_key": "b0",
        "asset": {"_type": "reference", "_ref": "cat"},
        "url": "https://x.test/a.png",
        "alt": "A cat",
        "href": "https://x.test/big",
    }
    assert (caption["style"], texts([caption])) == ("caption", ["Tom"])


def test_an_inline_image_keeps_its_description_and_not_its_bytes():
    assert from_html('<img src="data:image/png;base64,AAAA" alt="Map">') == [
        {"_type": "image", "_key": "b0", "alt": "Map"}
    ]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<ol start="4"><li>a<li value="9">b<li>c</ol><ol><li>d</ol>', [4, 9, 10, 1]),
        ("<ol reversed><li>a<li>b</ol>", [2, 1]),
        (
            '<ol type="a" start="26"><li>a<li>b</ol><ol style="list-style:upper-roman" start=14><li>c',
            ["z", "aa", "XIV"],
        ),
        ("<ol><li>a<ol><li>b</ol><li><li><p>c</ol>", [1, 1, 3]),
    ],
)
def test_items_keep_their_numbers(html, expected):
    assert [block.get("listLabel", block["listNumber"]) for block in from_html(html)] == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tr><td rowspan=2>North<td>5<td>4<tr><td>2<td>12", "North\t5\t4\nNorth\t2\t12"),
        ("<tr><td>a<td rowspan=0>b<tr><td>c<tr>", "a\tb\nc\tb\n\tb"),
        ("<thead><tr><th rowspan=5>a<th>b<tbody><tr><td>c<td>d", "a\tb\nc\td"),
        ("<tr><td colspan=2>a<td colspan=x>b<tr><td><td>c<td>", "a\ta\tb\n\tc\t"),
        ("<tr><td><ol><li>a<li>b</ol><td><table><tr><td>1<td>2</table>", "1. a\u20282. b\t1 | 2"),
    ],
)
def test_cells_stay_in_their_columns(rows, expected):
    assert texts(from_html(f"<table><caption>Rates</caption>{rows}</table>")) == ["Rates", expected]


def test_plain_text():
    assert plain_text("Q&#038;A: <em>10<sup>5</sup></em><br>cycles ") == "Q&A: 10^5 cycles"


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("\ufeff# Title\r\n\r\nOne\r\ntwo  \r\nthree", ["Title", "One two\nthree"]),
        ("a <!-- staff --> b\n\n<!--\nstaff\n\nonly\n-->\n\n10<sup>5</sup>", ["a b", "10^5"]),
        ("| A | B |\n|-|-|\n| 1 | x\\|y |", ["A\tB\n1\tx|y"]),
        ("$20[^a] or $5[^a]\n\n[^a]: Before tax.", ["$20[1] or $5[1]", "Before tax."]),
        ("- [x] done\n- [ ] not", ["☑ done", "☐ not"]),
        ("```html\n<!-- kept -->\n```", ["<!-- kept -->"]),
        ("[click](javascript:x()) from ~5 to ~7", ["click from ~5 to ~7"]),
    ],
)
def test_markdown(markdown, expected):
    assert texts(from_markdown(markdown)) == expected


def test_markdown_keeps_marks_and_numbers():
    (block,) = from_markdown("3. ~~$20~~ **$15**")
    assert (block["listNumber"], marked([block])) == (3, [("$20", "strike-through"), (" ",), ("$15", "strong")])
