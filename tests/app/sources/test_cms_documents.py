import pytest

from vitrine.sources.cms_documents import document, document_id, utc


def test_ids_have_no_dot_and_differ_wherever_their_parts_do():
    parts = [("a", "b.c"), ("a", "b%2Ec"), ("a", "b:c"), ("a", "b", "c"), ("a:b", "c"), ("drafts.a", 1)]
    ids = {document_id(*each) for each in parts}
    assert len(ids) == len(parts) and not any("." in id for id in ids)


def test_a_field_cannot_make_a_draft_look_published():
    made = document("post", 1, {"_id": "post:1", "_type": "page", "note": None}, draft=True)
    assert made == {"_id": "drafts.post:1", "_type": "post"}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("2026-03-01T12:00:00.000Z", "2026-03-01T12:00:00Z"),
        ("2026-03-01T00:30:00.250+02:00", "2026-02-28T22:30:00.250Z"),
        ("2026-03-01 12:00:00", "2026-03-01T12:00:00Z"),
        ("0000-00-00 00:00:00", "0000-00-00 00:00:00"),
        (None, None),
    ],
)
def test_times_are_in_utc(given, expected):
    assert utc(given) == expected
