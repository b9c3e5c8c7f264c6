import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vitrine_groq import parse, to_groq


@pytest.mark.parametrize(
    "query",
    [
        '*[_type == "post" && !defined(a)] | order(b desc, c)[0...10]{title, "by": author->name, ...seo}',
        "(a[].b)[0]",
        "(a[]).b",
        "(*).a",
        "(a{b})[0]",
        "(-3) ** 2 - (a - b) * -c",
        "(a->) in ((b || c))",
        '@.true["a b"]',
        "diff::changedOnly(a, b, (c.d, e[f > 1].(g, h), anywhere(i)))",
        "[1e+21, 1.5e-7, 0.00001, 10000000000000000]",
        "a[$from..$to]",
    ],
)
def test_text_in_the_usual_form_is_printed_as_it_was(query):
    assert to_groq(parse(query)) == query


def compounds(inner):
    step = st.sampled_from([".b", "->", "[]", "[0]", "[1..2]", "{a}", "|{a}", "|order(a)", "['c d']"]) | st.builds(
        lambda form, value: form.replace("X", value),
        st.sampled_from(["[defined(X)]", "{'k': X}", "{...X}", "{X => {a}}", "|order((X) desc)"]),
        inner,
    )
    operator = st.sampled_from(["||", "&&", "==", "in", "match", "+", "-", "*", "%", "**"])
    base = inner.map("({})".format) | st.sampled_from(["a", "*", "[a]", "^", "@", "count(a)", "{a}"])
    return st.one_of(
        st.builds(lambda start, steps: start + "".join(steps), base, st.lists(step, min_size=1, max_size=5)),
        st.builds("({}) {} ({})".format, inner, operator, inner),
        st.builds("({}) in (({})...({}))".format, inner, inner, inner),
        st.builds("{}({})".format, st.sampled_from("!-+"), inner),
        st.builds("select({} => {})".format, inner, inner),
    )


leaves = st.sampled_from(["a", "in", "*", "^.^", "$p", "-1", "2.5", "null", "true", "'\\n\"é'", "a->", "a[]->b"])


@settings(max_examples=500)
@given(st.recursive(leaves, compounds, max_leaves=6))
def test_printing_then_parsing_gives_the_same_tree(query):
    tree = parse(query)
    assert parse(to_groq(tree)) == tree
