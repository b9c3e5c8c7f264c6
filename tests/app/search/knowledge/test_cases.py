"""The reported cases in the data folder."""

import pytest

from tests import needs
from vitrine.search.knowledge.folder import read_folder


def entries(case):
    needs.module("mammoth")
    return {entry["path"]: entry for entry in read_folder(needs.shared(f"cases/{case}/kb")).entries}


@pytest.mark.parametrize(
    ("case", "path", "facts"),
    [
        ("kb-superscript-joins-number", "fee", ["$19^99.", "10^5 cycles"]),
        ("kb-superscript-joins-number", "switch", ["$20^1.", "10^5 cycles"]),
        ("kb-rowspan-shifts-columns", "rates", ["| North | Express | 2 | 12 |"]),
        ("kb-rowspan-shifts-columns", "shipping", ["| North | Express | 2 | 12 |"]),
        ("kb-word-numbering-restarts", "steps", ["1. Unplug", "2. Rinse", "3. Dry"]),
    ],
)
def test_facts_are_kept(case, path, facts):
    body = entries(case)[path]["body"]
    assert [fact for fact in facts if fact not in body] == []


def test_an_mdx_page_is_summed_up_by_its_prose():
    entry = entries("kb-mdx-import-summary")["install"]
    assert entry["summary"] == entry["body"] == "Mount the bracket before the kettle base."
