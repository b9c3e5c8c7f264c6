"""What WordPress does to stored text as it shows it: paragraphs from blank lines, typography, and excerpts."""

import re
from collections.abc import Iterator

EXCERPT_WORDS = 55

# A comment, an element whose text is left alone, or a tag. One that is never closed runs to the end.
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<(pre|code|kbd|tt|script|style|textarea|svg|math)\b.*?(?:</\1>|\Z)|</?[a-z][^>]*>?",
    re.DOTALL | re.IGNORECASE,
)
_BLOCK_TAG = re.compile(
    r"(?i)</?(?:p|div|h[1-6]|hr|[uod]l|li|d[dt]|pre|blockquote|address|table|t(?:head|body|foot|[rdh])|caption"
    r"|col(?:group)?|figure|figcaption|section|article|aside|header|footer|nav|details|summary|form|fieldset)[\s/>]"
)
_SPACE = r"(?:\s|&nbsp;)"
_AFTER_SPACE = r"(?:^|(?<=\s)|(?<=&nbsp;))"
_OPENS = rf"(?:{_AFTER_SPACE}|(?<=[(\[{{-])|(?<=&lt;))"
_PUNCTUATION = r"[.,:;!?)}\]-]"
# Each rule is tried only on text that has its first string.
_TYPOGRAPHY = [
    (sign, re.compile(pattern), replacement)
    for sign, pattern, replacement in [
        ("...", r"\.\.\.", "…"),
        ("``", "``", "“"),
        ("''", "''", "”"),
        ("(tm)", r" \(tm\)", " ™"),
        ("'", r"'(?=tain't|twere|twas|tis|twill|til|bout|nuff|round|cause|em)", "’"),
        ("'", r"'(?=\d\d(?![%\d]|[.,]\d))", "’"),  # a year
        ("'", rf"(?:{_OPENS}|(?<=\"))'", "‘"),
        ("'", rf"(‘[^‘']*+)'(?=$|{_SPACE}|{_PUNCTUATION})", r"\1’"),
        ("'", rf"(?<=\d)'(?=$|{_SPACE}|{_PUNCTUATION}|\")", "′"),  # feet
        ("'", "'", "’"),
        ('"', rf'{_OPENS}"(?!{_SPACE})', "“"),
        ('"', r'"(?<!\d")', "”"),
        ('"', r'(“(?![^“”]*+”)[^“”]*)"', r"\1”"),  # after a digit, the last one closes a quotation that is still open
        ('"', '"', "″"),  # inches
        ("--", rf"---|{_AFTER_SPACE}--(?=$|{_SPACE})", "—"),
        ("--", "(?<!xn)--", "–"),
        ("-", rf"-(?=$|{_SPACE})(?:(?<=^-)|(?<=\s-)|(?<=&nbsp;-))", "–"),
    ]
]
_DIGIT_X_DIGIT = re.compile(r"x(?<=\dx)\d")
_DIMENSIONS = re.compile(r"(?<![\w.,])(?!0x)(\d[\d.,]*+)x(\d[\d.,]*)\b")


def with_typography(html: str) -> str:
    """Curly quotes, dashes and the like, as `wptexturize` gives them in English."""
    return "".join(_typeset(text) + markup for text, markup in _pieces(html))


def with_paragraphs(html: str) -> str:
    """As `wpautop`: a blank line starts a paragraph, and a single line end is a break. A parser closes each `<p>`."""
    html = re.sub(r"<br\s*/?>\s*<br\s*/?>", "\n\n", html.replace("\r\n", "\n"))
    parts, before = ["<p>"], "<p>"
    for text, markup in _pieces(html):
        if _BLOCK_TAG.match(before):
            text = text.lstrip()
        elif before.startswith("<br"):
            text = re.sub(r"^ *\n(?!\s*\n)", "", text)
        if not markup or _BLOCK_TAG.match(markup):
            text = text.rstrip()
        parts.append(re.sub(r"\n\s*\n", "<p>", text).replace("\n", "<br>"))
        parts.append(re.sub(r"(?:<br */?>)?\n", "<br>", markup) if markup.startswith("<code") else markup)
        before = markup
    return "".join(parts)


def excerpt_of(html: str) -> str:
    """The first words, as WordPress gives them for a post with no excerpt of its own."""
    parts, count = [], 0
    for text, markup in _pieces(html):
        is_hidden = markup.lower().startswith(("<!--", "<script", "<style"))
        gap = " " if _BLOCK_TAG.match(markup) else ""
        parts += [_typeset(text), gap, "" if is_hidden else re.sub(r"<[^>]*>?", "", markup), gap]
        if (count := count + len(text.split())) > 4 * EXCERPT_WORDS:
            break
    words = re.findall(r"[^ \t\r\n]+", "".join(parts))
    return " ".join(words[:EXCERPT_WORDS]) + (" […]" if len(words) > EXCERPT_WORDS else "")


def _pieces(html: str) -> Iterator[tuple[str, str]]:
    """Each run of text, and the markup after it."""
    position = 0
    for markup in _MARKUP.finditer(html):
        yield html[position : markup.start()], markup[0]
        position = markup.end()
    yield html[position:], ""


def _typeset(text: str) -> str:
    if not text or text.isspace():
        return text
    for sign, pattern, replacement in _TYPOGRAPHY:
        if sign in text:
            text = pattern.sub(replacement, text)
    return _DIMENSIONS.sub(r"\1×\2", text) if _DIGIT_X_DIGIT.search(text) else text
