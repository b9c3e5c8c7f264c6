import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vitrine_groq import Budget, Dataset, LimitError, QueryError, parse, to_groq
from vitrine_groq.parser import MAX_QUERY_LENGTH
from vitrine_groq.syntax import (
    ArrayCoerce,
    Attribute,
    Element,
    Filter,
    FlatMap,
    Item,
    Literal,
    Map,
    Parameter,
    Slice,
    This,
)

A = Attribute(This(), "a")


def run(query, params=None):
    return Dataset([{"_id": "a", "_type": "t", "n": 1999, "self": {"_ref": "a"}}]).query(
        query, params, budget=Budget(60)
    )


@pytest.mark.parametrize(
    ("query", "tree"),
    [
        ("a[].b", Map(ArrayCoerce(A), Attribute(Item(), "b"))),
        ("a[].b[]", FlatMap(ArrayCoerce(A), ArrayCoerce(Attribute(Item(), "b")))),
        ("a[].b[0]", Map(ArrayCoerce(A), Element(Attribute(Item(), "b"), 0))),
        ("(a[].b)[0]", Element(Map(ArrayCoerce(A), Attribute(Item(), "b")), 0)),
        ("a['b' + 'c']", Attribute(A, "bc")),
        ("a[1 + 1]", Element(A, 2)),
        ("a[true]", Filter(A, Literal(True))),
    ],
)
def test_traversals_are_settled_by_the_parser(query, tree):
    assert parse(query) == tree


def test_a_parameters_value_decides_what_a_bracket_means():
    assert parse("a[$p]", {"p": 2.0}) == Element(A, 2)
    assert parse("a[$p]", {"p": "b"}) == Attribute(A, "b")
    assert parse("a[$p]", {"p": True}) == Filter(A, Parameter("p"))
    assert parse("a[$p...$p + 5]", {"p": 1}) == Slice(A, 1, 6, False)


def test_trees_are_equal_whatever_their_layout_but_true_is_not_one():
    assert len({parse("a==1"), parse("// why\n  (a) == 1.0 // so")}) == 1
    assert parse("a == 1") != parse("a == true")


def test_operator_words_are_names_where_a_value_may_start():
    assert run("{'in': 1, 'desc': [1], 'fn': 2}{'x': in in desc, fn}") == {"x": True, "fn": 2}


def test_an_error_shows_its_place_and_what_was_expected():
    with pytest.raises(QueryError) as error:
        parse('*[_type == "post"]{\n\ttitle\n\tslug\n}')
    assert (error.value.line, error.value.column) == (3, 2)
    assert str(error.value) == "Unexpected `slug`. Expected an operator, `,` or `}` (line 3, column 2)\n slug\n ^"


@pytest.mark.parametrize(
    ("query", "column", "says"),
    [
        ("", 1, "Expected an expression"),
        ("*[a", 4, "ends too soon. Expected an operator or `]`"),
        ("*[a = 1]", 5, "write `==`"),
        ("*[a AND b]", 5, "Write `&&`"),
        ("*{a: 1}", 4, "needs quotes"),
        ("*{slug.current}", 3, "needs a name"),
        ("1 < 2 < 3", 7, "cannot be chained"),
        ("a # b", 3, "Unexpected character '#'"),
        ("a == 'b", 6, "no closing '"),
        (r"'a\q'", 3, "not an escape"),
        (r"'\u{110000}'", 2, "not an escape"),
        (r"'\ud83d'", 1, "surrogate"),
        ("cont(*)", 1, "Did you mean count()"),
        ("unique(a)", 1, "Did you mean array::unique()"),
        ("round()", 1, "takes 1 or 2 arguments, not 0"),
        ("order(a)", 1, "follows a pipe"),
        ("* | count(a)", 5, "Only order() and score()"),
        ("count(a => b)", 9, "belongs in select()"),
        ("* | score(!boost(a, 2))", 12, "term of score()"),
        ("text::query('a')", 1, "right side of `match`"),
        ("a[1.5]", 3, "whole number"),
        ("a[0..b]", 6, "whole numbers"),
        ("a[$nope]", 3, "$nope"),
        ("fn a::b($x) = $x{'y': a::b(y)}; 1", 23, "calls itself"),
        ("fn a::b($x) = $x{'y': $x}; 1", 23, "only once"),
        ("fn a::b($x) = $x{a}; $x", 22, "no such parameter"),
        ("fn a::b($x) = 1 + $x; 1", 17, "must traverse its parameter"),
    ],
)
def test_mistakes_are_named(query, column, says):
    with pytest.raises(QueryError) as error:
        parse(query, {})
    assert says in str(error.value)
    assert error.value.column == column


def test_an_error_in_a_long_line_quotes_only_its_surroundings():
    with pytest.raises(QueryError) as error:
        parse("a || " * 5000 + "#" + " || a" * 5000)
    excerpt, caret = str(error.value).splitlines()[1:]
    assert len(excerpt) < 130
    assert excerpt[caret.index("^")] == "#"


def test_long_flat_queries_work():
    assert run(f"*[{' || '.join(f'n == {n}' for n in range(2000))}]._id") == ["a"]
    assert run(f"*[{' && '.join(f'n >= {n}' for n in range(2000))}]._id") == ["a"]
    assert run("+".join(["1"] * 5000)) == 5000
    assert run(f"count({list(range(10_000))})") == 10_000
    assert run("(" * 10_000 + "1" + ")" * 10_000) == 1


NESTINGS = {
    "arrays": lambda n: "[" * n + "]" * n,
    "nots": lambda n: "!" * n + "true",
    "powers": lambda n: "1" + "**1" * n,
    "constants": lambda n: "[0][" + "(0+" * n + "0" + ")" * n + "]",
    "calls": lambda n: "count(" * n + "*" + ")" * n,
    "dereferences": lambda n: "*[0]" + ".self->" * n,
    "filters": lambda n: "*[" * n + "true" + "]" * n,
    "projections": lambda n: "*[0]" + "{self->" * n + "{n}" + "}" * n,
    "pipes": lambda n: "*" + "|order(n)" * n,
    "selectors": lambda n: "diff::changedAny(1,2," + "(" * n + "a" + ")" * n + ")",
}


@pytest.mark.parametrize("nested", NESTINGS.values(), ids=NESTINGS)
def test_nesting_works_up_to_the_limit_and_is_refused_past_it(nested):
    run(nested(40))
    assert parse(to_groq(parse(nested(40)))) == parse(nested(40))
    with pytest.raises(LimitError, match="nested"):
        parse(nested(10_000))


def test_a_query_past_the_length_limit_is_refused():
    assert len(run(f"'{'a' * (MAX_QUERY_LENGTH - 2)}'")) > 100_000
    with pytest.raises(LimitError, match="limit is"):
        parse("1" + " " * MAX_QUERY_LENGTH)


def test_custom_functions_that_double_are_refused():
    doubling = "".join(f"fn f::n{n}($x) = $x{{'a': f::n{n + 1}(a), 'b': f::n{n + 1}(b)}};" for n in range(30))
    with pytest.raises(LimitError, match="expand"):
        parse(doubling + "fn f::n30($x) = $x{a}; f::n0(@)")


def test_a_custom_functions_parameter_hides_the_querys_and_others_stay_visible():
    query = "fn my::f($x) = $x[@ > $least]; [my::f([1, 2, 3]), $x]"
    assert run(query, {"x": 0, "least": 1}) == [[2, 3], 0]


def test_a_long_query_lets_other_work_run_while_it_is_read():
    ticks = []
    parse(str(list(range(5000))), {}, lambda: ticks.append(1))
    assert len(ticks) > 50


PIECES = """* @ ^ ^.^ . .. ... -> [ ] [] ( ) { } , : :: ; = => | || && ! - + / % ** == != < >= in match asc desc fn
$p $q a self _id 0 1 -1 2.5 1e999 'a' "a*" ' " \\ \\u \ud800 é // \n null true count( select( order( score(
boost( round(
dateTime( path( geo( references( coalesce( pt::text( array::join( string::split( diff::changedAny( anywhere( my::f(
releases::all() text::query( text::semanticSimilarity( now() *[ *{ 'k':""".replace("\n", " \n ").split(" ")


@settings(max_examples=1500)
@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=9).map(" ".join))
def test_random_text_only_ever_raises_query_error(text):
    try:
        run(text, {"p": 1})
    except QueryError as error:
        assert error.line >= 1 and error.column >= 1
        assert str(error).encode()
