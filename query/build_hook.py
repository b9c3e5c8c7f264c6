"""Compiles the GROQ grammar while the package is built, so that an installation needs neither Lark nor write access."""

from pathlib import Path
from runpy import run_path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ParserTablesHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        tables = run_path(str(Path(self.root, "query/vitrine_groq/parser/tables.py")))
        if version == "editable":
            tables["write_tables"](tables["BUILT"])
            return
        self._folder = TemporaryDirectory()  # It is deleted with this hook.
        path = Path(self._folder.name, tables["BUILT"].name)
        tables["write_tables"](path)
        build_data["force_include"][str(path)] = f"vitrine_groq/parser/{path.name}"
