import pytest

from vitrine.search.semantic.language_share import LanguageShare


def share_of(*texts):
    share = LanguageShare()
    for text in texts:
        share.add({"text": text})
    return share


@pytest.mark.parametrize(
    ("text", "is_english"),
    [
        ("José García", True),
        ("The café in Los Angeles serves crème de la crème to a man with a van, and it is open all day.", True),
        ("", True),
        ("Vous pouvez renvoyer le colis dans les trente jours.", False),
        ("Send it back within a month. Das Paket kann innerhalb von einem Monat zurück.", False),
        ("Przesyłkę można odesłać w ciągu trzydziestu dni bez podania przyczyny, a pieniądze wrócą szybko.", False),
        ("退货政策", False),
        ("Возврат товара", False),
    ],
)
def test_what_counts_as_english(text, is_english):
    assert share_of(text).is_english is is_english


def test_a_little_of_another_language_does_not_count_and_edits_are_followed():
    english = "Send the parcel back within thirty days. " * 10
    share = share_of(english, "Возврат товара")
    assert share.is_english
    share.remove({"text": english})
    assert not share.is_english
