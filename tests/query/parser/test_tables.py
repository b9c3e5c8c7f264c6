import shutil
import subprocess
import sys

from lark import Lark

from vitrine_groq.parser import tables
from vitrine_groq.parser.tables import BUILT, GRAMMAR, load_tables, write_tables


def test_the_grammar_has_no_conflict(caplog):
    caplog.set_level("DEBUG", "lark")
    Lark(GRAMMAR.read_text(), start="query", parser="lalr", debug=True)
    assert "conflict" not in caplog.text.lower()


def test_tables_are_read_back_as_they_were_written(tmp_path, monkeypatch):
    compiled = load_tables(tmp_path / "absent")
    monkeypatch.setattr(tables, "_compile", lambda grammar: compiled)
    write_tables(tmp_path / "tables")
    monkeypatch.delattr(tables, "_compile")
    assert load_tables(tmp_path / "tables") == compiled


def test_tables_of_another_grammar_are_not_used(tmp_path):
    (tmp_path / "tables").write_text('{"grammar": "an older grammar"}')
    assert "NAME" in load_tables(tmp_path / "tables").patterns


def test_with_built_tables_a_query_writes_nothing_and_imports_no_heavy_library(tmp_path):
    package = shutil.copytree(GRAMMAR.parents[1], tmp_path / "vitrine_groq", ignore=shutil.ignore_patterns("__py*"))
    write_tables(package / "parser" / BUILT.name)
    files = set(package.rglob("*"))
    query = "[geo::distance(geo(a), b), title match text::query('the fox')]"
    code = f"import sys, vitrine_groq; vitrine_groq.Dataset([]).query({query!r}); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-B", "-c", code], text=True, cwd=tmp_path).split()
    assert not {"lark", "shapely", "bm25s", "numpy"} & set(imported)
    assert set(package.rglob("*")) == files
