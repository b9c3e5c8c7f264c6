"""Adds collections and items to the magazine that use each of Directus's features. UNSEEN marks what must not show."""

from tests.cms.directus.driver import field


def choices(*values):
    return {"choices": [{"text": value.title(), "value": value} for value in values]}


def key_column(name, kind="integer"):
    return field(name, kind, hidden=True)


def add_model(cms):
    status = field("status", options=choices("published", "draft", "archived"))
    archive = {"archive_field": "status", "archive_value": "archived", "unarchive_value": "draft"}
    cms.add_collection("languages", key={"field": "code", "type": "string", "schema": {"is_primary_key": True}})
    cms.add_collection("block_text", field("text", "text", interface="input-rich-text-md"), status)
    cms.add_collection("gallery", field("heading"), field("slides", "alias", special=["o2m"]))
    cms.add_collection("slides", key_column("gallery"), field("image", "uuid", special=["file"]), hidden=True)
    cms.add_collection(
        "pages",
        *(field("slug", note="The last part of the address"), status, field("members_only", "boolean")),
        *(field("parent", "integer", special=["m2o"]), field("children", "alias", special=["o2m"])),
        *(field("cover", "uuid", special=["file"]), field("editor", "uuid", special=["m2o"])),
        *(field("translations", "alias", special=["translations"]), field("blocks", "alias", special=["m2a"])),
        *(field("writers", "alias", special=["m2m"]), field("settings", "json", special=["cast-json"])),
        *(field("pin", "hash", special=["hash"]), field("door_code", special=["conceal"])),
        *(field("note", hidden=True), field("contact_email"), field("cost", "integer")),
        *(field("signups", "alias", special=["o2m"]), field("published_at", "timestamp")),
        field("divider", "alias", special=["alias", "no-data"]),
        versioning=True,
        **archive,
    )
    cms.add_collection(
        "pages_translations",
        *(key_column("pages_id"), key_column("languages_code", "string")),
        *(field("title"), field("body", "text", interface="input-rich-text-html")),
        hidden=True,
    )
    blocks = key_column("pages_id"), key_column("item", "string"), key_column("collection", "string")
    cms.add_collection("pages_blocks", *blocks, key_column("sort"), hidden=True)
    cms.add_collection("pages_writers", key_column("pages_id"), key_column("authors_id"), field("role"), hidden=True)
    home = field("home", "integer", special=["m2o"])
    cms.add_collection("masthead", field("motto"), home, status, singleton=True, versioning=True)
    state = field("state", options=choices("live", "review", "retired"))
    cms.add_collection("jobs", field("title"), state, archive_field="state", archive_value="retired")
    cms.add_collection("orders", field("buyer"), field("status", options=choices("paid", "shipped")))
    cms.add_collection("notices", field("title"), status, accountability=None)
    cms.add_collection("signups", field("name"), field("page", "integer", special=["m2o"]))
    cms.add_collection("subscribers", field("name"), field("status", options=choices("active", "cancelled")))

    cms.relate("slides", "gallery", "gallery", one_field="slides")
    cms.relate("slides", "image", "directus_files")
    cms.relate("pages", "parent", "pages", one_field="children")
    cms.relate("pages", "cover", "directus_files")
    cms.relate("pages", "editor", "directus_users")
    cms.relate("signups", "page", "pages", one_field="signups")
    cms.relate("masthead", "home", "pages")
    for junction, name, column, target in [
        ("pages_translations", "translations", "languages_code", "languages"),
        ("pages_writers", "writers", "authors_id", "authors"),
    ]:
        cms.relate(junction, "pages_id", "pages", one_field=name, junction_field=column)
        cms.relate(junction, column, target, junction_field="pages_id")
    cms.relate("pages_blocks", "pages_id", "pages", one_field="blocks", junction_field="item", sort_field="sort")
    any_of = {"one_allowed_collections": ["block_text", "gallery", "articles"], "one_collection_field": "collection"}
    cms.relate("pages_blocks", "item", None, junction_field="pages_id", **any_of)


def translations(**titles):
    return [{"languages_code": code, "title": title} for code, title in titles.items()]


def text_block(text, status="published"):
    return {"collection": "block_text", "item": {"text": text, "status": status}}


def add_items(cms):
    """Page 1 is the home page, 2 its child, 3 a draft, 4 archived and 5 for members."""
    for code in ("en", "de"):
        cms.create("languages", code=code)
    image, unused = (
        cms.api("POST", "files", data={"description": alt}, files={"file": ("a.svg", b"<svg/>", "image/svg+xml")})["id"]
        for alt in ("A wing", "UNSEEN picture")
    )
    editor = cms.api("POST", "users", {"first_name": "Desk", "email": "UNSEEN@example.com", "location": "UNSEEN"})["id"]
    gone = cms.create("authors", slug="gone", name="Gone")
    body = f'<h2>Hours</h2><p>Nine &amp; five</p><img src="{cms.url}/assets/{image}?access_token=UNSEEN" alt="Wing">'
    cms.create(
        "pages",
        slug="home",
        status="published",
        cover=image,
        editor=editor,
        settings={"columns": [1, None]},
        pin="UNSEEN",
        door_code="UNSEEN",
        note="UNSEEN",
        contact_email="UNSEEN@example.com",
        cost=7,
        translations=[*translations(de="Start"), {"languages_code": "en", "title": "Home", "body": body}],
        writers=[{"authors_id": gone}, {"authors_id": 3, "role": "photos"}],
        blocks=[
            text_block("## Welcome"),
            text_block("UNSEEN block", "draft"),
            {"collection": "gallery", "item": {"heading": "Photos", "slides": [{"image": image}]}},
            {"collection": "articles", "item": "1"},
        ],
    )
    cms.api("DELETE", f"items/authors/{gone}")
    cms.create("pages", slug="about", status="published", parent=1, translations=translations(en="About"))
    draft = {"translations": translations(en="UNSEEN page", de="UNSEEN Seite"), "blocks": [text_block("UNSEEN text")]}
    cms.create("pages", slug="UNSEEN-draft", status="draft", parent=1, cover=unused, **draft)
    cms.create("pages", slug="archived", status="archived", parent=1, translations=translations(en="UNSEEN old"))
    cms.create("pages", slug="members", status="published", members_only=True)
    cms.save_version("pages", 2, translations={"create": translations(de="UNSEEN Info"), "update": [], "delete": []})
    cms.api("PATCH", "items/masthead", {"motto": "Onwards", "home": 1, "status": "published"})
    cms.save_version("masthead", 1, motto="UNSEEN motto")
    for title, state in [("Welder", "live"), ("UNSEEN job", "review"), ("UNSEEN filled", "retired")]:
        cms.create("jobs", title=title, state=state)
    cms.create("orders", buyer="UNSEEN buyer", status="paid")
    cms.create("notices", title="Closed on Monday", status="published")
    cms.create("signups", name="UNSEEN guest", page=1)
    cms.create("subscribers", name="UNSEEN subscriber", status="active")
    return image
