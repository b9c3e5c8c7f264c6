import pytest
from hypothesis import given
from hypothesis import strategies as st

from vitrine.console.type_filter import TypeFilter
from vitrine_groq import Dataset

DATASET = Dataset({"_id": f"{kind}{n}", "_type": kind, "n": n} for kind in ("a", "b", 'c"') for n in range(3))

terms = st.sampled_from(
    ['_type == "a"', "_type in ['a', \"b\",]", "_type in []", '_type == "c\\""', "n > 0", "!(n < 2)"]
)
filters = st.recursive(
    terms,
    lambda inner: st.builds(
        str.format, st.sampled_from(["{} && {}", "{} || {}", "({} || {})", "{} // x\n&& {}"]), inner, inner
    ),
    max_leaves=5,
).flatmap(lambda text: st.sampled_from([text, f"{text} // why"]))


def kept(text):
    return set((DATASET if text is None else DATASET.where(text)).query("*._id"))


def of_type(*kinds):
    return set(DATASET.query("*[_type in $kinds]._id", {"kinds": list(kinds)}))


@pytest.mark.parametrize(
    ("text", "types", "condition"),
    [
        ('_type == "a"', {"a"}, ""),
        ('_type in ["a", "b"] && (x || y)', {"a", "b"}, "(x || y)"),
        ('_type == "a" && x || y', None, '_type == "a" && x || y'),
        ('x && _type == "a"', None, 'x && _type == "a"'),
        ('_type == "a" && (', None, '_type == "a" && ('),
        (" ", set(), ""),
    ],
)
def test_types_are_ticked_only_where_they_bound_the_whole_filter(text, types, condition):
    assert TypeFilter.of(text) == TypeFilter(types, condition)


@given(filters)
def test_a_filter_means_the_same_after_the_form(text):
    assert kept(TypeFilter.of(text).text()) == kept(text)


@given(filters, st.frozensets(st.sampled_from(["a", "b", 'c"'])))
def test_no_condition_reaches_past_the_ticks(condition, types):
    assert kept(TypeFilter(types, condition).text()) == kept(condition) & of_type(*types)


@given(filters)
def test_including_a_type_adds_only_its_documents_that_meet_the_condition(text):
    form = TypeFilter.of(text)
    assert kept(form.including("b").text()) == kept(text) | (of_type("b") & kept(form.condition or None))
