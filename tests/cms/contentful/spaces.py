"""Content for the stand-in: the magazine, and a shop that uses each of Contentful's features."""

from tests.cms.contentful.stand_in import Space, field, link


def in_english(**fields):
    return {name: {"en-US": value} for name, value in fields.items()}


def node(kind, *content, **data):
    """Of rich text. A string stands for a text node."""
    return {
        "nodeType": kind,
        "data": data,
        "content": [text(each) if isinstance(each, str) else each for each in content],
    }


def text(value, *marks):
    return {"nodeType": "text", "value": value, "marks": [{"type": mark} for mark in marks], "data": {}}


def links_to(kind):
    return {"type": "Link", "linkType": kind, "validations": []}


def magazine_space(magazine):
    space = Space()
    slug, name = field("slug", "Symbol"), field("name", "Symbol")
    space.put_type("author", slug, name, field("country", "Symbol"), field("email", "Symbol", omitted=True))
    space.put_type("category", slug, name)
    space.put_type(
        "article",
        *(slug, field("title", "Symbol"), field("date", "Date"), field("views", "Integer"), field("body", "RichText")),
        *(field("author", "Link", linkType="Entry"), field("categories", "Array", items=links_to("Entry"))),
    )
    for author in magazine["authors"]:
        space.create(author["slug"], "author", in_english(**author, email="UNSEEN@example.com"))
    for category in magazine["categories"]:
        space.create(category["slug"], "category", in_english(**category))
    for each in magazine["articles"]:
        fields = in_english(
            **{name: each[name] for name in ("slug", "title", "date", "views")},
            author=link("Entry", each["author"]),
            categories=[link("Entry", category) for category in each["categories"]],
            body=node("document", *map(rich_text, each["body"])),
        )
        space.create(each["slug"], "article", fields, publish=each["status"] == "published")
        if each["pendingTitle"]:
            space.edit(each["slug"], in_english(title=each["pendingTitle"]))
    return space


def rich_text(part):
    if "bullets" in part:
        return node("unordered-list", *(node("list-item", node("paragraph", each)) for each in part["bullets"]))
    if "link" in part:
        return node("paragraph", "", node("hyperlink", part["link"], uri=part["href"]), "")
    return node("heading-2", part["heading"]) if "heading" in part else node("paragraph", part["paragraph"])


def shop_space():
    """Whatever no reader may see contains the word UNSEEN."""
    space = Space()
    space.add_locale("de", fallback="en-US")
    space.add_locale("de-CH", fallback="de")
    space.add_locale("fr")
    space.add_locale("it", delivered=False)
    space.put_type("maker", field("name", "Symbol", localized=True))
    space.put_type(
        "product",
        field("title", "Symbol", localized=True, required=True),
        field("note", "Text", localized=True),
        field("size", "Symbol", name="Cup size", validations=[{"in": ["S", "L"]}]),
        field("cost", "Number", omitted=True),
        field("language", "Symbol"),
        *(field("onSale", "Date"), field("madeOn", "Date"), field("place", "Location"), field("extra", "Object")),
        *(field("maker", "Link", linkType="Entry"), field("photos", "Array", items=links_to("Asset"))),
        field("elsewhere", "ResourceLink"),
        field("story", "RichText"),
        description="Something that the shop sells",
    )
    details = {"size": 2048, "image": {"width": 40, "height": 30}}
    file = {
        "url": "//images.example.com/cup.png",
        "fileName": "cup.png",
        "contentType": "image/png",
        "details": details,
    }
    space.create("cup.v2", None, in_english(file=file) | {"description": {"en-US": "A cup", "de": "Eine Tasse"}})
    space.create("upload", None, in_english(title="UNSEEN", file={"upload": "https://example.com/a"}), publish=False)
    space.create("ada", "maker", {"name": {"en-US": "Ada's", "de": "Adas"}})
    space.create("new", "maker", in_english(name="UNSEEN draft"), publish=False)
    cup = in_english(
        cost="UNSEEN",
        language="Latin",
        onSale="2026-03-01T00:30+02:00",
        madeOn="2025-12-24",
        place={"lat": 52.5, "lon": 13.4},
        extra={"glaze": ["blue"]},
        maker=link("Entry", "ada"),
        photos=[link("Asset", "cup.v2")],
        elsewhere={"sys": {"type": "ResourceLink", "linkType": "Contentful:Entry", "urn": "crn:contentful:::a"}},
        story=node("document", node("embedded-entry-block", target=link("Entry", "new"))),
    ) | {
        "title": {"en-US": "Cup", "de": "Tasse", "it": "UNSEEN tazza"},
        "note": {"en-US": "Fragile", "de": None},
        "size": {"en-US": "S", "de": "UNSEEN, from when the field was localized"},
    }
    space.create("cup.v2", "product", cup, tags=["sale"])
    space.create("old", "product", in_english(title="UNSEEN archived"))
    space.archive("old")
    return space
