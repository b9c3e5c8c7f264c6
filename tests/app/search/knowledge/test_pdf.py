import pytest

from tests import needs
from tests.app.search.knowledge.documents import line, pdf_file, text_at
from vitrine.search.knowledge.converters import convert

TURNED = "0 1 -1 0 800 0 cm\n"


def read(*content):
    needs.module("pypdfium2")
    return convert(pdf_file("".join(content)), ".pdf").markdown


def lines(*texts):
    return read(*(text_at(10, 700 - 12 * number, text) for number, text in enumerate(texts)))


@pytest.mark.parametrize("turn", ["", TURNED])
def test_raised_and_lowered_text_stays_apart(turn):
    raised = text_at(10, 500, "10"), text_at(22, 504, "5", 6), text_at(32, 500, "or 11"), text_at(62, 498, "2", 6)
    assert read(turn, *raised) == "10^5 or 11_2"


def test_text_that_is_only_moved_up_is_raised_too():
    assert read("BT /F 10 Tf 10 700 Td ($19) Tj 4 Ts (99) Tj ET") == "$19^99"


def test_a_large_initial_does_not_make_the_line_raised():
    assert read(text_at(10, 690, "O", 30), text_at(28, 700, "nce")) == "Once"


def test_struck_text_is_marked_and_other_lines_mark_nothing():
    price = text_at(10, 700, "Was $20 now $15")
    assert read(price, line(34, 703, 52, 703)) == "Was ~~$20~~ now $15"
    assert read(price, line(34, 699, 52, 699), line(0, 703, 500, 703)) == "Was $20 now $15"


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("the dish-", "washer", "the dishwasher"),
        ("a well-", "known fault", "a well-known fault"),
        ("re-sign it, then re-", "sign", "re-sign it, then re-sign"),
        ("up-to-", "date", "up-to-date"),
        ("from 10-", "20 days", "from 10-20 days"),
        ("the Franco-", "German line", "the Franco-German line"),
        ("10", "20", "10\n20"),
    ],
)
def test_a_word_that_is_broken_over_lines_is_whole_again(first, second, expected):
    assert lines(first, second) == expected


def test_steps_keep_their_numbers():
    assert lines("3. Unplug it", "4. Rinse it") == "3. Unplug it\n4. Rinse it"


CELLS = [(10, 500, "Zone"), (110, 500, "Days"), (210, 500, "Price"), (10, 480, "North"), (110, 480, "5")]
CELLS += [(210, 480, "4"), (210, 460, "12")]


@pytest.mark.parametrize("turn", ["", TURNED])
def test_a_ruled_table_repeats_its_merged_cells(turn):
    rules = [line(x, 455, x, 515) for x in (5, 105, 205, 305)] + [line(5, y, 305, y) for y in (455, 495, 515)]
    table = read(turn, *(text_at(*cell) for cell in CELLS), *rules, line(105, 475, 305, 475))
    assert table == "| Zone | Days | Price |\n| --- | --- | --- |\n| North | 5 | 4 |\n| North |  | 12 |"


def test_a_table_without_rules_keeps_values_in_their_columns():
    table = read(*(text_at(*cell) for cell in CELLS[:-1]), text_at(10, 460, "South"), text_at(*CELLS[-1]))
    assert table.splitlines()[2:] == ["| North | 5 | 4 |", "| South |  | 12 |"]


def test_a_gap_of_one_font_size_separates_columns():
    cells = [(10, 700, "Plan"), (44, 700, "Seats"), (84, 700, "Fee"), (10, 688, "Free"), (84, 688, "0")]
    assert read(*(text_at(*cell) for cell in cells)).splitlines()[2:] == ["| Free |  | 0 |"]
