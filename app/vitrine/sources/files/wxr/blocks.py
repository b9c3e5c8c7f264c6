"""Turns the block editor's stored markup into the HTML that a visitor gets. Most blocks store that HTML as it is."""

import re
from collections.abc import Callable

# Plugins that keep a block from visitors say so in its name or settings.
_RESTRICTED = re.compile(
    r"membership|members?-only|memberpress|restrict|protected|premium-content|subscriber|logged-?in|conditional"
    r"|visibility|pmpro|user-?roles?",
    re.IGNORECASE,
)
_PAYWALL = re.compile(r"paywall|pay-wall")  # has no end: the rest of the post is for subscribers
_DELIMITER = re.compile(r"<!--\s+(/?)wp:([a-z][\w/-]*+)(.*?)(/?)(?:-->|\Z)", re.DOTALL)
_SETTING_NAME = re.compile(r'"([\w-]+)"\s*:')
_PATTERN_ID = re.compile(r'"ref"\s*:\s*"?(\d+)')
_IN_EXCERPT = frozenset({
    "freeform", "heading", "html", "list", "media-text", "paragraph", "preformatted", "pullquote", "quote", "table",
    "verse", "columns", "column", "group",
})  # fmt: skip


def has_blocks(content: str) -> bool:
    return "<!-- wp:" in content


def render_blocks(
    content: str, pattern: Callable[[str], str], restricted: set[str], footnotes: str = ""
) -> tuple[str, str]:
    """The HTML, and the part of it that WordPress makes an excerpt from.

    `pattern` gives a synced pattern's HTML. The names of blocks that are kept from visitors are added to `restricted`.
    """
    shown: list[str] = []
    for_excerpt: list[str] = []
    states = [(True, True)]  # for each open block: whether it is shown, and whether in an excerpt too

    def add(html: str, is_shown: bool, in_excerpt: bool) -> None:
        shown.append(html if is_shown else "")
        for_excerpt.append(html if is_shown and in_excerpt else "")

    position = 0
    for delimiter in _DELIMITER.finditer(content):
        add(content[position : delimiter.start()], *states[-1])
        position = delimiter.end()
        closes, name, settings, is_empty = delimiter.groups()
        if closes:
            del states[max(1, len(states) - 1) :]
            continue
        if _PAYWALL.search(name):
            restricted.add(name)
            break
        name = name.removeprefix("core/")
        is_shown = states[-1][0] and not _RESTRICTED.search(" ".join([name, *_SETTING_NAME.findall(settings)]))
        if states[-1][0] and not is_shown:
            restricted.add(name)
        if name == "block" and is_shown and (found := _PATTERN_ID.search(settings)):
            shown.append(pattern(found[1]))
        elif name == "footnotes" and is_shown:
            shown.append(footnotes)
        if not is_empty:
            states.append((is_shown, states[-1][1] and name in _IN_EXCERPT))
    else:
        add(content[position:], *states[-1])
    return "".join(shown), "".join(for_excerpt)
