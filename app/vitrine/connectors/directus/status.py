"""Whether an item is published. To Directus a status is an ordinary field, so its API gives drafts like any item."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from vitrine.sources.api_client import MissingRight

# Of these, the first that a status field offers is the one that means published.
PUBLISHED_WORDS = ("published", "public", "live", "online", "visible", "active")
# Boolean fields, and the value that each has in a published item.
FLAGS = {"published": True, "is_published": True} | dict.fromkeys(
    ("draft", "is_draft", "private", "is_private", "hidden", "is_hidden", "hide_block"), False
)
# Accounts and subscriptions are "active" or "online" too, so these words do not show that a collection is for readers.
AMBIGUOUS_WORDS = ("online", "active")
PUBLISHING_FLAGS = ("published", "is_published", "draft", "is_draft")
PUBLISHING_TIMES = ("published_at", "published_on", "publish_at", "publish_on", "publish_date", "date_published")
TIME_TYPES = ("timestamp", "dateTime", "date")
# On SQLite and MySQL, a boolean field without the `cast-boolean` flag comes as 1 or 0.
TRUE, FALSE = ["true", "1"], ["false", "0"]


@dataclass(frozen=True)
class Status:
    """Values are compared as lower-case text, since a collection's settings hold them as text."""

    archived: dict[str, list[str]] = field(default_factory=dict)  # by field
    published: dict[str, list[str]] = field(default_factory=dict)  # each of these fields must have one of the values
    is_understood: bool = True  # False if there is a status, and nothing tells which of its values means published
    is_for_publishing: bool = False  # whether the status shows that editors publish these items for readers
    publishing_time: str | None = None  # the field that holds an item back until then

    @property
    def columns(self) -> list[str]:
        return sorted({*self.archived, *self.published})

    @property
    def all_columns(self) -> list[str]:
        """With the publishing time."""
        return [*self.columns, *filter(None, [self.publishing_time])]

    def is_archived(self, row: Mapping[str, Any]) -> bool:
        return any(_text(row.get(column)) in values for column, values in self.archived.items())

    def is_published(self, row: Mapping[str, Any]) -> bool:
        is_live = all(_text(row.get(column)) in values for column, values in self.published.items())
        return is_live and not self.is_archived(row) and not _is_future(row.get(self.publishing_time or ""))


def status_of(table: str, meta: Mapping[str, Any], columns: Mapping[str, Any], *, is_public: bool) -> Status:
    archive_field = meta.get("archive_field")
    if archive_field and archive_field not in columns:
        raise MissingRight("Directus", f"Read on `{table}.{archive_field}`, which is the collection's archive field")
    archived: dict[str, list[str]] = {}
    published: dict[str, list[str]] = {}
    is_understood, is_for_publishing = True, False
    for name, column in columns.items():
        if column["type"] == "boolean":
            if name == archive_field and meta.get("archive_value") is not None:
                archived[name] = TRUE if _text(meta["archive_value"]) in TRUE else FALSE
            elif name in FLAGS or name == "status":
                published[name] = TRUE if FLAGS.get(name, True) else [*FALSE, "none"]
                is_for_publishing |= name in PUBLISHING_FLAGS
        elif name == archive_field and column["type"] in TIME_TYPES:
            published[name] = ["none"]  # such as `deleted_at`
        elif name in (archive_field, "status"):
            archived[name] = [_text((name == archive_field and meta.get("archive_value")) or "archived")]
            choices = _choices(column)
            if word := _published_word(choices):
                published[name] = [word]
                is_for_publishing |= any(
                    each in PUBLISHED_WORDS and each not in AMBIGUOUS_WORDS for each in (word, choices.get(word))
                )
                continue
            others = [value for value in choices if value not in (*archived[name], "draft")]
            published[name] = others
            is_restored_value = name == archive_field and others == [_text(meta.get("unarchive_value"))]
            is_understood &= is_public or (is_restored_value and len(choices) == 2)
    # Where visitors may read the collection, the Public role's filter decides when an item appears.
    times = (name for name in PUBLISHING_TIMES if name in columns and columns[name]["type"] in TIME_TYPES)
    return Status(archived, published, is_understood, is_for_publishing, None if is_public else next(times, None))


def _is_future(value: str | None) -> bool:
    """A time with no zone is taken as UTC."""
    if not value:
        return False
    try:
        time = datetime.fromisoformat(value)
    except (TypeError, ValueError):  # SQLite stores anything, and an item with an unreadable time is withheld
        return True
    return time.replace(tzinfo=time.tzinfo or UTC) > datetime.now(UTC)


def _choices(column: Mapping[str, Any]) -> dict[str, str]:
    """Each value and its label. Directus's own labels look like `$t:published`."""
    choices = (column["meta"].get("options") or {}).get("choices") or ()
    return {_text(each.get("value")): _text(each.get("text")).removeprefix("$t:") for each in choices}


def _published_word(choices: Mapping[str, str]) -> str | None:
    if not choices:
        return PUBLISHED_WORDS[0]
    return next((value for word in PUBLISHED_WORDS for value, label in choices.items() if word in (value, label)), None)


def _text(value: Any) -> str:
    return str(value).lower()
