from itertools import product
from random import Random

import pytest

from vitrine.content.implication import implies
from vitrine_groq import Dataset


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ("live", None),
        ('_type == "a" && live', "live"),
        ("a && b && c", "c && a"),
        ("a", "a || b"),
        ('_type == "a"', '_type in ["a", "b"]'),
        ('_type in ["a", "b"]', '_type == "a" || _type == "b" || _type == "c"'),
        ('_type == "a"', '_type != "b"'),
        ('!(_type in ["a", "b"])', '_type != "a"'),
        ('tenant == $claims.tenant && _type == "a"', "tenant==$claims.tenant // own"),
    ],
)
def test_a_narrower_filter_is_proved_so_and_the_wider_is_not(narrow, wide):
    assert implies(narrow, wide)
    assert not implies(wide, narrow)


def test_one_is_not_true():
    assert not implies("a == 1", "a == true")
    assert not implies("a == 1 && b", "a == 1 && a == true")


def test_whatever_is_proved_holds_for_every_document():
    values = ["x", "y", "z", None, True, 1, ["x"]]
    dataset = Dataset({"_id": str(n), "a": a, "b": b} for n, (a, b) in enumerate(product(values, values)))
    tests = ["{} == 'x'", "{} != 'y'", "{} in ['x', 'y']", "{} in []", "{}", "{} == 1", "{} == true", "{} > 'x'"]
    chance = Random(1)

    def condition(depth):
        if not depth or chance.random() < 0.3:
            return chance.choice(tests).format(chance.choice("ab"))
        return chance.choice(["!({})", "({} && {})", "({} || {})"]).format(condition(depth - 1), condition(depth - 1))

    kept = {text: set(dataset.query(f"*[{text}]._id")) for text in (condition(2) for _ in range(70))}
    proved = [(one, other) for one, other in product(kept, kept) if one != other and implies(one, other)]
    assert len(proved) > 50
    assert [pair for pair in proved if not kept[pair[0]] <= kept[pair[1]]] == []
