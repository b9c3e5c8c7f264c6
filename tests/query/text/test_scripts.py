"""Ranked search in many scripts, and plain `match` beside it."""

import pytest

from tests.query.text.test_ranking import notes


def found(texts, search, language="english"):
    """The places of the texts that are found, best first. Every way of asking must agree."""
    dataset, params = notes(*texts, language=language), {"q": search}
    ranked = dataset.query("* | score(text match text::query($q)) [_score > 0] [0...9]._id", params)
    assert dataset.query("*[text match text::query($q)]._id", params) == sorted(ranked)
    assert dataset.query('*{_id, "hit": text match text::query($q)}[hit]._id', params) == sorted(ranked)
    return [int(name[1:]) for name in ranked]


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("german", "Donau\xaddampf\xadschiff", "Donaudampfschiff"),
        ("german", "Auf\u200clage", "Auflagen"),
        ("german", "Müller", "Mueller"),
        ("english", "eﬃcient ﬂow", "efficient flows"),
        ("english", "ＶＰＮ３．１", "vpn3.1"),
        ("english", "résumé", "resume"),
        ("english", "Łódź Søren Æsop", "lodz soren aesop"),
        ("english", "CO₂", "co2"),
        ("english", "Acme™", "acme"),
        ("french", "généralités", "generalites"),
        ("french", "l’avion", "avions"),
        ("portuguese", "informação", "informações"),
        ("portuguese", "informação", "informacao"),
        ("turkish", "İSTANBUL ışık", "istanbul isik"),
        ("vietnamese", "Đà Nẵng", "da nang"),
        ("greek", "Αθήνα", "ΑΘΗΝΑ"),
        ("russian", "ёлка", "елки"),
        ("arabic", "كِتَـــاب", "كتاب"),
        ("other", "שָׁלוֹם", "שלום"),
        ("japanese", "ｶﾞｲﾄﾞ", "ガイド"),
    ],
)
def test_two_ways_of_writing_find_each_other(language, one, other):
    for text, search in ((one, other), (other, one)):
        assert found(["unrelated", text], search, language) == [1]
        assert found(["unrelated", text], f'"{search}"', language) == [1]


@pytest.mark.parametrize(
    ("texts", "search", "expected"),
    [
        (["Donau\xaddampf\xadschiff"], "schiff", []),
        (["Crème brûlée", "creep"], "crem*", [0]),
        (["creme", "creep"], "crèm*", [0]),
        (["काम", "कम"], "काम", [0]),
        (["мой", "мои"], "мой", [0]),
        (["电视和大脑，电话与脑力", "请重新启动你的电脑再试一次"], "电脑", [1]),
        (["我家的猫很可爱", "今天下雨"], "猫", [0]),
        (["我家的猫很可爱", "今天下雨"], "怎么养猫", [0]),
        (["京都の東にある", "東京都に住む"], '"東京都"', [1]),
        (["京都の寺", "東京の寺"], "寺 -東京", [0]),
        (["ビジネスホテルチェーン", "レストラン"], "ホテル", [0]),
        (["新しいiPhoneを買う", "古い本"], "iphone", [0]),
        (["서울에서 만나요", "부산에서"], "서울", [0]),
        (["ฉันชอบกินข้าวผัดมาก", "วันนี้ฝนตก"], "ข้าวผัด", [0]),
    ],
)
def test_what_is_a_word(texts, search, expected):
    assert found(texts, search) == expected


@pytest.mark.parametrize(
    ("text", "pattern", "expected"),
    [
        ("café", "cafe", False),
        ("café", "cafe*", False),
        ("ＶＰＮ", "vpn", False),
        ("ＶＰＮ", "ｖｐｎ", True),
        ("电视和大脑", "电脑", True),
        ("ホテルチェーン", "ホテル", False),
        ("ホテルチェーン", "ホテル*", True),
    ],
)
def test_plain_match_forgives_none_of_this_although_it_shares_the_index(text, pattern, expected):
    dataset = notes(text)
    dataset.query('* | score(text match text::query("x"))')
    assert dataset.query("count(*[text match $pattern])", {"pattern": pattern}) == expected


def test_one_root_is_searched_in_two_languages():
    english = notes("Katze", "die Maus")
    condition = 'text match text::query("die Katzen")'
    for dataset, expected in [(english, ["n1"]), (english.in_language("german"), ["n0"]), (english, ["n1"])]:
        assert dataset.query(f"* | score({condition}) [_score > 0]._id") == expected
        assert dataset.where(condition, trusted=True).query("*._id") == expected
