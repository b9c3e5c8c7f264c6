"""What the planner makes of a query, and that the work done shrinks with it."""

from pathlib import Path

import pytest

from vitrine_groq import Dataset
from vitrine_groq.views.view import View

CASES = [case.split("\n", 1) for case in Path(__file__).with_name("plans.txt").read_text().strip().split("\n\n")]


@pytest.mark.parametrize(("query", "plan"), CASES, ids=[query for query, _ in CASES])
def test_plan(query, plan):
    assert Dataset([]).explain(query) == plan


def post(number):
    return {
        "_id": f"post-{number:04}",
        "_type": "post",
        "rank": number,
        "tags": [f"tag-{number}"],
        "title": f"Word{number} of the day",
        "author": {"_ref": f"person-{number % 1000}"},
    }


@pytest.fixture(scope="module")
def blog():
    people = [{"_id": f"person-{number}", "_type": "person", "name": f"Name {number}"} for number in range(1000)]
    return Dataset([*people, *map(post, range(3000))])


@pytest.mark.parametrize(
    "query",
    [
        '*[_id == "post-0007"]',
        "*[rank == 7]",
        "*[rank in [7, 8]]",
        "*[rank >= 2990 || rank < 3]",
        '*["tag-7" in tags]',
        '*[title match "word7"]',
        '*[references("person-7")]',
        '*[author->name == "Name 7"]',
        '*[_type == "post" && _id > "post-2000"] | order(_id)[0...5]',
        '*[_type == "post"] | order(rank desc)[0...5]',
        '*[_type == "post"]{"score": rank}[score > 5] | order(score)[0...5]',
        '*[_type == "person"][0...3]{"posts": *[author._ref == ^._id]}',
        "array::unique(*._type)",
        'array::unique(*[_type == "person"].tags[])',
        '*[_type == "post"] | order(title)[-3..-1]',
    ],
)
def test_a_query_reads_few_documents_even_through_a_view(blog, query, monkeypatch):
    view = blog.where("rank != 5", trusted=True).without({"*": ["notes"]})
    expected = view.query(query)
    fetched, reader = [], View.reader

    def watched(dataset, *arguments, **options):
        read = reader(dataset, *arguments, **options)
        return lambda ids: fetched.extend(ids) or read(ids)

    monkeypatch.setattr(View, "reader", watched)
    assert view.query(query) == expected != []
    assert 0 < len(fetched) <= 40
