"""A tool's arguments as the playground's form, and its answer as the playground shows it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from vitrine.console.claims import json_or_text
from vitrine.console.rendering import pretty
from vitrine.jobs.tools import JOB_TOOLS
from vitrine.observability.audit import GROQ_TOOLS
from vitrine.tools.arguments import JsonSchema

_EXAMPLES = {"string": "text", "integer": 0, "number": 0, "boolean": True}


class ToolForm:
    def __init__(self, definition: Mapping[str, Any]) -> None:
        self.name: str = definition["name"]
        self.description: str = definition["description"]
        self.properties: dict[str, JsonSchema] = definition["inputSchema"].get("properties", {})
        self.required: list[str] = definition["inputSchema"].get("required", [])
        self.takes_groq = self.name in GROQ_TOOLS
        self.offset_argument = "_offset" if "_offset" in self.properties else "offset"
        self.typed = dict.fromkeys(self.properties, "")

    def fill(self, arguments: Mapping[str, Any]) -> None:
        for name in self.properties.keys() & arguments.keys():
            if (value := arguments[name]) is not None:
                self.typed[name] = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    def arguments(self, replacing: Mapping[str, str]) -> dict[str, Any]:
        """The arguments that were typed. An empty field gives none."""
        return {
            name: text.replace("\r\n", "\n") if schema.get("type") == "string" else json_or_text(text)
            for name, schema in self.properties.items()
            if (text := replacing.get(name, self.typed[name])).strip()
        }

    def choices(self, name: str) -> list[str] | None:
        """The values to choose from, or None for an argument that is typed."""
        schema = self.properties[name]
        values = ["true", "false"] if schema.get("type") == "boolean" else schema.get("enum")
        return values if values is None or name in self.required else ["", *values]

    def example(self, name: str) -> str:
        return json.dumps(_example(self.properties[name]))

    def memory_key(self, name: str) -> str | None:
        """The name under which the browser remembers an argument. Tools that share one see the same value."""
        if name == "idempotency_key":
            return None
        return f"{'groq' if self.takes_groq else 'jobs' if self.name in JOB_TOOLS else self.name}:{name}"

    def field_at_fault(self, error: str) -> str | None:
        """The argument, or the URL parameter, that a tool's error is about."""
        if about := re.match(r"The URL's (\w+)|Bad arguments\. `(\w+)", error):
            return about[1] or f"argument:{about[2]}"
        return "argument:query" if self.takes_groq and re.search(r"\^|\$\w", error) else None


def _example(schema: JsonSchema) -> Any:
    if schema.get("type") == "array":
        return [_example(schema.get("items", {}))]
    if schema.get("type") == "object":
        return {name: _example(each) for name, each in schema.get("properties", {}).items()} or {"name": "value"}
    return (
        schema["enum"][0] if "enum" in schema else schema.get("default", _EXAMPLES.get(schema.get("type", ""), "text"))
    )


@dataclass(frozen=True)
class ToolOutput:
    tool: str
    text: str
    is_error: bool
    milliseconds: float | None = None  # None if the call was refused before it reached the tool

    @property
    def bytes(self) -> int:
        return len(self.text.encode(errors="replace"))

    @property
    def indented(self) -> str:
        return pretty(self._object) if self._object else self.text

    @property
    def next_offset(self) -> int | None:
        meta = self._object.get("meta") or self._object.get("metadata") or {}
        offset: int | None = meta.get("nextOffset")
        return offset

    @property
    def job_id(self) -> str | None:
        return self._object.get("job_id") if self.tool in JOB_TOOLS else None

    @property
    def downloads(self) -> list[str]:
        """Only the job tools' own links. A URL in content is anyone's text."""
        results = [self._object, *(job.get("result", {}) for job in self._object.get("jobs", ()))]
        return [result["url"] for result in results if "url" in result] if self.tool in JOB_TOOLS else []

    @cached_property
    def _object(self) -> dict[str, Any]:
        value = json_or_text(self.text)
        return value if isinstance(value, dict) else {}
