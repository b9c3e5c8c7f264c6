"""The database refuses exactly the rows that a gateway could not read."""

import re

import pytest
import sqlalchemy as sa

from tests.app.jobs.exporting import sql
from tests.serving import Site
from vitrine.database.database import Database

WRITES = [
    "INSERT INTO documents (dataset, id, document) VALUES ('shop', :id, :document)",
    "UPDATE documents SET id = :id, document = :document WHERE id = 'kept'",
]


def nested(depth):
    return '{"a":' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


BAD = [
    *(("x", text, "not a JSON object") for text in ("[]", "null", '"text"', "7")),
    *(("x", text, "(?i)json") for text in ("", "{", "{a: 1}", '{"a": NaN}')),
    *(("7", f'{{"_id": {id}}}', "_id") for id in ('"drafts.7"', "7", "null", '"7", "_id": "8"')),
    *(("x", f'{{"_type": {kind}}}', "_type") for kind in ("7", "null", '["post"]')),
    *(("x", f'{{"a": [{number}]}}', "too large") for number in ("1e999", "-1e999", "9" * 400)),
    *(("x", f'{{"a": "{text}"}}', "surrogate") for text in (r"\ud83d", r"\uDE00", r"\ud83d\u0041", r"\\ud83d\ude00")),
    ("", "{}", "empty id"),
    ("x", nested(101), "100 deep"),
]
GOOD = {
    "bare": "{}",
    "é": r' {"_id": "\u00e9", "_type": ""} ',
    "nul": r'{"_id": "nul", "text": "a\u0000b"}',
    "emoji": r'{"text": "\ud83d\uDE00\ud83d\ude00 \\ud83d \ud55c"}',
    "inner": '{"a": {"_id": 1, "_type": 2}, "n": [1.7976931348623157e308, -9223372036854775808, "1e999"]}',
    "deep": nested(100).replace("[]", "[1]").replace("{", '{"b": [],', 1),
}


@pytest.fixture
def site(tmp_path, database_url):
    site = Site(tmp_path, database=database_url, sources={"content": {"dataset": "shop"}})
    sql(site, "INSERT INTO documents (dataset, id, document) VALUES ('shop', 'kept', '{}')")
    return site


@pytest.fixture
def write(database_url):
    def write(statement, id, document):
        with database.transaction() as connection:
            connection.execute(sa.text(statement), {"id": id, "document": document})

    database = Database(database_url)
    yield write
    database.engine.dispose()


def test_a_bad_row_is_refused_and_its_dataset_goes_on_serving(site, write):
    for id, document, cause in BAD:
        for statement in WRITES:
            with pytest.raises((sa.exc.IntegrityError, sa.exc.DataError)) as refusal:
                write(statement, id, document)
            assert re.search(cause, str(refusal.value.orig)), document
    with site.in_process() as agent:
        assert agent.query("*._id") == ["kept"]


def test_an_unusual_document_is_accepted_and_served(site, write):
    for id, document in GOOD.items():
        write(WRITES[0], id, document)
    with site.in_process() as agent:
        assert set(agent.query("*._id")) == {"kept", *GOOD}
