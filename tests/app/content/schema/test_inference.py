import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tooling import reference
from vitrine.content.schema import Inference, Schema, inference, shape, tally
from vitrine_groq import Budget


def read(kept):
    schema = Schema(kept, None)
    schema.budget = Budget()
    return schema


def inferred(documents):
    kept = Inference()
    for document in documents:
        kept.add(document)
    return kept


def of_record(record):
    links = record.links and (record.links.targets, record.links.dangling)
    fields = {name: of_shape(record.field(name)) for name in record.names()}
    return record.name, record.count, record.is_map, links, fields


def of_shape(found):
    strings = (found.string_kind, found.choices(declared=True)) if "string" in found.kinds else None
    return dict(found.kinds), strings, found.items and of_shape(found.items), [*map(of_record, found.records)]


def everything(kept):
    return [of_record(each) for each in read(kept).documents]


ids = st.sampled_from("abcdefgh")
values = st.recursive(
    st.sampled_from([None, True, 1, 2.5, "2024-01-01", "2024-01-01T00:00:00Z", *"uvwxyz"]) | ids.map(reference),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["_type", *"klmno"]), inner, max_size=3)
    ),
    max_leaves=8,
)
bodies = st.tuples(st.sampled_from("st"), st.dictionaries(st.sampled_from("fghijp"), values, max_size=3))


@settings(max_examples=80)
@given(st.lists(st.tuples(ids, st.none() | bodies, st.booleans(), st.booleans()), min_size=10, max_size=30))
def test_a_schema_kept_by_delta_equals_a_fresh_one(changes):
    with pytest.MonkeyPatch.context() as patch:  # limits so low that every one is crossed, both ways
        patch.setattr(tally, "SPARE", 1)
        patch.setattr(shape, "MAX_CHOICES", 2)
        patch.setattr(shape, "MAX_NESTED_FIELDS", 2)
        patch.setattr(inference, "MAX_DOCUMENT_FIELDS", 6)
        patch.setattr(inference, "BATCH", 2)
        kept, present, left_behind = Inference(), {}, []
        for identifier, body, look, fork in changes:
            if fork:
                left_behind.append((kept, list(present.values())))
                kept = kept.copy()
            if identifier in present:
                kept.remove(present.pop(identifier))
            if body:
                present[identifier] = {"_id": identifier, "_type": body[0], **body[1]}
                kept.add(present[identifier])
            if look:
                assert everything(kept) == everything(inferred(present[key] for key in sorted(present)))
        for earlier, documents in left_behind:
            assert everything(earlier) == everything(inferred(documents))


def test_reference_targets_follow_the_documents_that_come_and_go():
    person = {"_id": "p", "_type": "person"}
    kept = inferred([{"_id": "a", "_type": "post", "author": reference("p")}])

    def targets():
        return read(kept).types["post"].field("author").records[0].links.targets

    assert targets() == []
    kept.add(person)
    assert targets() == ["person"]
    kept.remove(person)
    kept.add(person | {"_type": "robot"})
    assert targets() == ["robot"]


def test_a_map_keeps_nothing_for_its_keys_and_has_fields_again_once_they_are_few():
    documents = [{"_id": str(n), "_type": "log", "seen": {f"user{n}": {"at": n}}} for n in range(3000)]
    kept = inferred(documents)
    (seen,) = read(kept).types["log"].field("seen").records
    assert seen.is_map and not seen._fields and len(seen._keys.counts) < 600

    for document in documents[2:]:
        kept.remove(document)
    assert read(kept).types["log"].field("seen").records[0].names() == ["user0", "user1"]


def test_only_the_fields_asked_for_and_then_only_changed_documents_are_examined(monkeypatch):
    examined = []
    count = shape.Shape.count
    monkeypatch.setattr(
        shape.Shape, "count", lambda self, found, sign: (examined.extend(found), count(self, found, sign))
    )
    kept = inferred({"_id": str(n), "_type": "film", "year": n, "title": "x"} for n in range(300))

    read(kept).types["film"].field("year")
    assert sorted(examined) == list(range(300))
    kept.add({"_id": "new", "_type": "film", "year": 2001, "title": "x"})
    assert read(kept).types["film"].field("year").present == 301
    assert examined[300:] == [2001]


def test_work_that_is_interrupted_is_taken_up_where_it_stopped():
    class Interrupting(Budget):
        def tick(self):
            raise InterruptedError

    kept = inferred({"_id": str(n), "_type": "film", "year": n} for n in range(1000))
    with pytest.raises(InterruptedError):
        kept.collections["film"].field("year", Interrupting())
    assert read(kept).types["film"].field("year").kinds == {"number": 1000}
