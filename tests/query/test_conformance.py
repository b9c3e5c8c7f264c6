import json

from tests import needs
from tests.query import suite
from vitrine_groq import Dataset, QueryError, parse, to_groq


def failure(case):
    try:
        result = suite.dataset(case["dataset"]["_ref"]).query(case["query"], case["params"])
    except QueryError as error:
        return f"refused: {error}" if case["valid"] else None
    if not case["valid"]:
        return "accepted"
    return None if suite.same(suite.ranked(result), case["result"]) else f"gave {result}, not {case['result']}"


def test_the_whole_official_suite_passes():
    cases = suite.cases()
    failures = [f"{case['filename']}: {case['query'][:300]}: {why[:300]}" for case in cases if (why := failure(case))]
    assert len(cases) == 9951
    assert not failures, f"{len(failures)} failed:\n" + "\n".join(failures[:50])


def test_every_valid_query_of_the_suite_prints_to_text_that_parses_to_the_same_tree():
    for query in {case["query"] for case in suite.cases() if case["valid"]}:
        tree = parse(query)
        assert parse(to_groq(tree)) == tree, query


def test_cases_reported_by_users_pass():
    cases = [json.loads(line) for line in needs.shared("content/reported-cases.ndjson").read_text().splitlines()]
    results = {case["name"]: Dataset(case["documents"]).query(case["query"], case.get("params")) for case in cases}
    assert len(results) >= 9
    assert results == {case["name"]: case["result"] for case in cases}
