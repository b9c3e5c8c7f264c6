import pytest

from vitrine_groq import Dataset

PHOTO = {"_type": "image", "alt": "Ada", "asset": {"_ref": "image"}}
JOBS = [{"_key": "k", "_type": "job", "firm": "Acme", "pay": 9}, "freelance", [{"firm": "Ajax", "pay": 8}]]
AUTHOR = {"_id": "ada", "_type": "author", "_rev": "1", "name": "Ada", "photo": PHOTO, "jobs": JOBS}
POST = {"_id": "post", "_type": "post", "title": "Hello"}


@pytest.mark.parametrize(
    ("paths", "fields"),
    [
        ([], {}),
        (["name", "absent"], {"name": "Ada"}),
        (["photo.alt", "photo"], {"photo": PHOTO}),
        (["photo.alt"], {"photo": {"_type": "image", "alt": "Ada"}}),
        (["jobs.firm"], {"jobs": [{"_key": "k", "_type": "job", "firm": "Acme"}, [{"firm": "Ajax"}]]}),
        (["name.first"], {}),
    ],
)
def test_a_listed_type_shows_only_the_listed_paths(paths, fields):
    shown = Dataset([AUTHOR, POST]).only_fields({"author": paths}).query("*")
    assert shown == [{"_id": "ada", "_type": "author", **fields}, POST]


def test_an_index_is_shared_only_where_the_field_shows_whole():
    authors = [AUTHOR | {"_id": f"a{number}", "name": f"N{number}", "pay": number} for number in range(500)]
    whole = Dataset(authors)
    shown = whole.only_fields({"author": ["name"]})
    assert whole.query('[count(*[name == "N1"]), count(*[pay == 1]), count(*[references("image")])]') == [1, 1, 500]
    size = whole.cache_bytes()["indexes"]

    assert shown.query('count(*[name == "N1"])') == 1
    assert whole.cache_bytes()["indexes"] == size
    assert shown.query('[count(*[pay == 1]), count(*[references("image")])]') == [0, 0]
