import json
import random

import pytest

from vitrine.runtime.errors import UserError
from vitrine.sources.files import read_documents

AWKWARD = ['"', "\\", '\\"', "},{", "],[", "é", "\n", ",", "a"]


def documents(seed):
    chance = random.Random(seed)

    def text():
        return "".join(chance.choices(AWKWARD, k=chance.randrange(6)))

    return [{"_id": f"d{n}", text() + "k": [text(), {"b": [1, [], text()]}] * chance.randrange(4)} for n in range(30)]


def read(path, monkeypatch, block_bytes):
    for module in ("json_arrays", "records"):
        monkeypatch.setattr(f"vitrine.sources.files.{module}.BLOCK_BYTES", block_bytes)
    try:
        return list(read_documents(path))
    except UserError as error:
        return str(error)


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("seed", range(5))
def test_an_array_read_in_parts_gives_the_same_documents(tmp_path, monkeypatch, seed, indent):
    path = tmp_path / "content.json"
    path.write_text("\n" + json.dumps(documents(seed), indent=indent, ensure_ascii=False))
    assert read(path, monkeypatch, 17 + 20 * seed) == documents(seed)


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    ("right", "wrong"),
    [('"d20"', "d20"), ('"d20"', '"d3"'), ('"_id": "d25"', '"_id": 1'), ("]END", ",]"), ("]END", "")],
)
def test_a_fault_is_reported_at_the_same_place(tmp_path, monkeypatch, indent, right, wrong):
    path, text = tmp_path / "content.json", json.dumps(documents(1), indent=indent, ensure_ascii=False) + "END"
    path.write_text(text.replace(right, wrong).removesuffix("END"))
    whole = read(path, monkeypatch, 2**20)
    assert isinstance(whole, str)
    assert read(path, monkeypatch, 50) == whole
