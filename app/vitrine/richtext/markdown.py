"""Converts Markdown to Portable Text by way of HTML, which Markdown may hold anywhere."""

import re
from collections.abc import Sequence
from functools import cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from vitrine.richtext.builder import Node
from vitrine.richtext.html import AssetId, from_html


def from_markdown(
    markdown: str, *, base_url: str = "", asset_id: AssetId | None = None, is_mdx: bool = False
) -> list[Node]:
    """CommonMark, with GitHub's tables, struck-out text, task lists and footnotes.

    In MDX, indented text is not code, and the text between HTML tags is Markdown. The other options are `from_html`'s.
    """
    return from_html(_parser(is_mdx).render(markdown.removeprefix("\ufeff")), base_url=base_url, asset_id=asset_id)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """A link refused here would stay in the text as markup. `from_html` drops unsafe addresses."""
        return True


@cache
def _parser(is_mdx: bool) -> MarkdownIt:
    parser = _Parser("js-default", {"html": True, "tasklists": True}).use(footnote_plugin, inline=False)
    parser.add_render_rule("footnote_caption", _note_mark)
    parser.add_render_rule("fence", _titled_code)
    return parser.disable(["code", "html_block"]) if is_mdx else parser


def _titled_code(renderer: RendererHTML, tokens: Sequence[Token], index: int, *options: Any) -> str:
    """Documentation sites name the file that a piece of code belongs in, as `title="app.js"` after the language."""
    title = re.search(r'\b(?:title|file|filename)="([^"]+)"', tokens[index].info)
    caption = f"<figcaption>{escape(title[1])}</figcaption>" if title else ""
    return caption + RendererHTML.fence(renderer, tokens, index, *options)


def _note_mark(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """The plugin would write the second mention of note 1 as [1:1]."""
    return f"[{tokens[index].meta['id'] + 1}]"
