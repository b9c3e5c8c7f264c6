"""Converts a page of a site that is kept in Git, which is Markdown with the additions of the site's generator."""

from vitrine.richtext.builder import Node
from vitrine.richtext.comments import without_comments
from vitrine.richtext.markdown import from_markdown
from vitrine.richtext.templates import without_templates


def from_site_markdown(text: str, *, is_mdx: bool = False) -> list[Node]:
    """`text` has no front matter, and its lines end in line feeds."""
    text = without_comments(text, indented_code=not is_mdx)
    text = without_templates(text, is_mdx=is_mdx, indented_code=not is_mdx)
    return from_markdown(text, is_mdx=is_mdx)
