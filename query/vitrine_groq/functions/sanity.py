"""`sanity::`: which version of a document this is."""

from vitrine_groq.functions.registry import function
from vitrine_groq.values import Value


@function("sanity::versionOf", 1, needs=("this",))
def version_of(this: Value, published_id: Value) -> bool | None:
    own_id = _id_of(this)
    if own_id is None or type(published_id) is not str:
        return None
    if own_id in (published_id, f"drafts.{published_id}"):
        return True
    return own_id.startswith("versions.") and own_id.split(".", 2)[2:] == [published_id]


@function("sanity::partOfRelease", 1, needs=("this",))
def part_of_release(this: Value, release: Value) -> bool | None:
    own_id = _id_of(this)
    if own_id is None or type(release) is not str:
        return None
    segments = own_id.split(".", 2)
    return len(segments) == 3 and segments[:2] == ["versions", release]


def _id_of(value: Value) -> str | None:
    found = value.get("_id") if type(value) is dict else None
    return found if type(found) is str else None
