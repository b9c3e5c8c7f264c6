import pytest

from vitrine.connectors.directus.status import status_of
from vitrine.sources.api_client import MissingRight

ARCHIVE = {"archive_field": "state", "archive_value": "gone"}


def dropdown(*values, labels=None):
    choices = [{"value": value, "text": label} for value, label in zip(values, labels or values, strict=True)]
    return {"type": "string", "meta": {"options": {"choices": choices}}}


def verdicts(meta, name, column, values):
    status = status_of("posts", meta, {name: column}, is_public=False)
    rows = [{name: value} for value in values]
    assert status.is_understood
    return ["gone" if status.is_archived(row) else "live" if status.is_published(row) else "draft" for row in rows]


@pytest.mark.parametrize(
    ("meta", "name", "column", "live", "draft", "gone"),
    [
        ({}, "status", dropdown("active", "published"), "published", ["active", "review", None], ["archived"]),
        ({}, "status", dropdown(), "Published", ["scheduled"], []),
        ({}, "status", dropdown(1, 2, labels=["$t:draft", "$t:published"]), 2, [1], []),
        (ARCHIVE, "state", dropdown("live", "review", "gone"), "live", ["review"], ["gone"]),
        (ARCHIVE | {"unarchive_value": "kept"}, "state", dropdown("kept", "gone"), "kept", [None], ["gone"]),
        (ARCHIVE | {"archive_value": "true"}, "state", {"type": "boolean"}, 0, [], [True, 1]),
        (ARCHIVE, "state", {"type": "timestamp"}, None, ["2026-01-01T00:00:00Z"], []),
        ({}, "is_published", {"type": "boolean"}, True, [False, None], []),
        ({}, "is_published", {"type": "boolean"}, 1, [0], []),
        ({}, "hide_block", {"type": "boolean"}, None, [True], []),
    ],
)
def test_a_status_means_what_its_collection_defines(meta, name, column, live, draft, gone):
    assert verdicts(meta, name, column, [live, *draft, *gone]) == [
        "live",
        *["draft"] * len(draft),
        *["gone"] * len(gone),
    ]


@pytest.mark.parametrize("is_public", [True, False])
def test_a_status_with_no_word_for_published_is_left_to_the_public_role(is_public):
    status = status_of("orders", {}, {"status": dropdown("draft", "paid")}, is_public=is_public)
    assert status.is_understood is is_public
    assert not status.is_published({"status": "draft"})


def test_a_token_that_cannot_see_the_status_is_refused():
    with pytest.raises(MissingRight, match=r"Read on `posts\.state`"):
        status_of("posts", ARCHIVE, {}, is_public=False)


@pytest.mark.parametrize(
    ("time", "is_published"),
    [(None, True), ("2020-01-01", True), ("2999-01-01T09:00:00", False), ("2999-01-01T09:00:00.000Z", False)],
)
def test_a_scheduled_item_is_not_published_before_its_time(time, is_published):
    columns = {"status": dropdown("published"), "published_at": {"type": "timestamp"}}
    status = status_of("posts", {}, columns, is_public=False)
    assert status.is_published({"status": "published", "published_at": time}) is is_published
