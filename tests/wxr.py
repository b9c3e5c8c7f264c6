"""Writes WordPress export files."""

HEAD = """<?xml version="1.0" encoding="UTF-8" ?>
<rss version="2.0" xmlns:excerpt="http://wordpress.org/export/1.2/excerpt/" xmlns:wp="http://wordpress.org/export/1.2/"
 xmlns:content="http://purl.org/rss/1.0/modules/content/" xmlns:dc="http://purl.org/dc/elements/1.1/"><channel>
<link>https://tea.example</link><wp:wxr_version>1.2</wp:wxr_version>
<wp:author><wp:author_id>1</wp:author_id><wp:author_login>UNSEEN-login</wp:author_login>
<wp:author_email>UNSEEN@example.com</wp:author_email><wp:author_display_name>Ada</wp:author_display_name></wp:author>
"""
TAIL = "</channel></rss>\n"
COMMENT = """<wp:comment><wp:comment_id>1</wp:comment_id><wp:comment_author><![CDATA[UNSEEN name]]></wp:comment_author>
<wp:comment_author_email><![CDATA[UNSEEN@example.com]]></wp:comment_author_email>
<wp:comment_content><![CDATA[UNSEEN comment]]></wp:comment_content>
<wp:commentmeta><wp:meta_key>views</wp:meta_key><wp:meta_value>UNSEEN</wp:meta_value></wp:commentmeta></wp:comment>"""


def item(post_id, content="", *, title="Tea", creator="UNSEEN-login", meta=None, more="", **fields):
    """`fields` are elements in the `wp` namespace, and `more` is any further XML."""
    fields = {"post_id": post_id, "post_type": "post", "status": "publish"} | fields
    children = {"title": title, "dc:creator": creator, "content:encoded": content}
    children |= {f"wp:{name}": value for name, value in fields.items()}
    for key, value in (meta or {}).items():
        more += f"<wp:postmeta>{_elements({'wp:meta_key': key, 'wp:meta_value': value})}</wp:postmeta>"
    return f"<item>{_elements(children)}{more}</item>\n"


def export(*items):
    return HEAD + "".join(items) + TAIL


def _elements(children):
    return "".join(f"<{name}><![CDATA[{value}]]></{name}>" for name, value in children.items())
