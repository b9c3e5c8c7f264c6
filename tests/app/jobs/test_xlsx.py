import asyncio
import io
import tempfile
import threading
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from vitrine.jobs import xlsx
from vitrine.runtime.errors import UserError


async def each(rows):
    for row in rows:
        yield row


def written(rows):
    async def collect():
        return b"".join([chunk async for chunk in xlsx.xlsx_chunks(each(rows), lambda size: None)])

    return asyncio.run(collect())


def table(data):
    """As calamine reads it, which shares no code with the writer."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python(skip_empty_area=False)


def test_a_workbook_through_the_gateway(agent):
    result = agent.export('*[0..1]{title, cost, "sku": "00123"}', format="xlsx")
    response = agent.get(result["url"])
    assert response.headers["content-type"] == "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    assert response.headers["content-disposition"].endswith('.xlsx"')
    assert table(response.content) == [["title", "cost", "sku"], ["Item 0", 0, "00123"], ["Item 1", 1, "00123"]]
    assert (result["rows"], result["bytes"]) == (2, len(response.content))


def test_text_stays_exactly_that_text():
    texts = ["00123", "1E5", "12345678901234567890", "2026-03-01", "TRUE", "=1+1", "{=A1}", "https://example.com"]
    texts += [" a\n", "<r><t>x</t></r>", "_x0041_", "é😀", "x" * xlsx.MAX_CELL_CHARACTERS]
    data = written(texts)
    assert table(data) == [["value"], *([text] for text in texts)]
    sheet = zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet


def test_each_kind_of_value_and_a_column_that_only_a_later_row_has():
    first = {"true": True, "number": -1.5, "ean": 4006381333931, "id": 1234567890123456, "null": None}
    assert table(written([first, {"array": [1, "a"]}])) == [
        ["true", "number", "ean", "id", "null", "array"],
        [True, -1.5, 4006381333931, "1234567890123456", "", ""],
        ["", "", "", "", "", '[1,"a"]'],
    ]


def test_no_rows_are_still_a_workbook():
    assert table(written([])) == [["value"]]


@settings(max_examples=25)
@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.text('0=<&"\r\n\t\x01 é', min_size=1), min_size=1)))
def test_a_reader_gets_back_what_was_written(rows):
    header, *lines = table(written(rows))
    assert [{name: cell for name, cell in zip(header, line, strict=True) if cell} for line in lines] == rows


@pytest.mark.parametrize("rows", [["😀" * 16_384], [{"k" * 32_768: 1}], [1] * 4, [dict.fromkeys("abc", 1)] * 2])
def test_what_a_sheet_cannot_hold_is_refused_and_never_cut(rows, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 3)
    monkeypatch.setattr(xlsx, "MAX_CELLS", 5)
    with pytest.raises(UserError, match="use csv"):
        written(rows)


def test_a_row_of_too_much_text_is_refused():
    with pytest.raises(UserError, match="An xlsx row holds 4,000,000 characters"):
        written([{str(column): "x" * 32_000 for column in range(126)}])


def test_a_large_row_is_written_off_the_event_loop(monkeypatch):
    """XlsxWriter writes a row out when it is given the next, so that one is in a thread too."""
    on_loop, add_row = [], xlsx._Workbook.add_row

    def watched(workbook, cells):
        on_loop.append(threading.current_thread() is threading.main_thread())
        add_row(workbook, cells)

    monkeypatch.setattr(xlsx._Workbook, "add_row", watched)
    texts = ["a", "\x01" * 30_000, "b", "c"]
    assert table(written(texts)) == [["value"], *([text] for text in texts)]
    assert on_loop == [True, True, False, False, True]


def test_an_export_that_stops_early_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    async def stop_after_one_row():
        chunks = xlsx.xlsx_chunks(each(range(9)), lambda size: None)
        await anext(chunks)
        assert list(tmp_path.iterdir())
        await chunks.aclose()

    asyncio.run(stop_after_one_row())
    assert not list(tmp_path.iterdir())
