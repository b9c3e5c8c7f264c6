import marshal
import subprocess
import sys

from lark import Lark

from vitrine_groq.parser.tables import GRAMMAR, load_tables


def test_the_grammar_has_no_conflict(caplog):
    caplog.set_level("DEBUG", "lark")
    Lark(GRAMMAR.read_text(), start="query", parser="lalr", debug=True)
    assert "conflict" not in caplog.text.lower()


def test_tables_that_are_stale_or_damaged_are_built_again(tmp_path):
    cache = tmp_path / "tables"
    for content in marshal.dumps((("an older grammar", b""), ({}, {}, {}, 0, 0))), b"\xff":
        cache.write_bytes(content)
        assert "NAME" in load_tables(cache).patterns
    assert load_tables(cache) == load_tables(cache)


def test_tables_need_no_writable_folder(tmp_path):
    (tmp_path / "file").touch()
    assert load_tables(tmp_path / "file" / "tables").states


def test_once_the_tables_are_kept_a_query_imports_neither_lark_nor_shapely():
    load_tables()
    code = "import sys, vitrine_groq; vitrine_groq.Dataset([]).query('geo::distance(geo(a), b)'); print(*sys.modules)"
    assert not {"lark", "shapely"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
