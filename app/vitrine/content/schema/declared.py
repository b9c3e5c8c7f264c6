"""Schemas that a Studio declares: the output of `sanity schema extract`, or a manifest's `*.create-schema.json`.

A declaration is only ever looked up for something that was found in the View, so it cannot show what is hidden.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from vitrine.runtime.errors import UserError
from vitrine.runtime.file_watching import WatchedFile

Entry = Mapping[str, Any]


@dataclass(eq=False)
class Declaration:
    """Of a type or a field. Its parts are all that it stands for: a named type, a union's members, an array's items."""

    title: str = ""
    description: str = ""
    required: bool = False
    type_name: str | None = None  # the `_type` of the objects that it describes
    choices: dict[str, str] = field(default_factory=dict)  # each allowed string, and its title
    targets: list[str] = field(default_factory=list)
    fields: dict[str, "Declaration"] = field(default_factory=dict)
    parts: list["Declaration"] = field(default_factory=list)

    def whole(self) -> Iterator["Declaration"]:
        """Itself and its parts at any depth, each once, since named types may contain themselves."""
        found = [self]
        for declaration in found:
            yield declaration
            found.extend(part for part in declaration.parts if part not in found)

    def of_type(self, name: str) -> "Declaration":
        """The part that describes objects of this `_type`."""
        parts = list(self.whole())
        if match := next((part for part in parts if part.type_name == name), None):
            return match
        # Objects often lack the `_type` that is declared. That is no matter unless there is a choice of types.
        unambiguous = len({part.type_name for part in parts} - {None}) <= 1
        return Declaration(parts=[self]) if unambiguous else UNDECLARED

    def of_field(self, name: str) -> "Declaration":
        return next((part.fields[name] for part in self.whole() if name in part.fields), UNDECLARED)

    def all_choices(self) -> dict[str, str]:
        return {value: title for part in self.whole() for value, title in part.choices.items()}

    def all_targets(self) -> set[str]:
        return {target for part in self.whole() for target in part.targets}


UNDECLARED = Declaration()


@dataclass(eq=False, frozen=True)
class Declared:
    types: Mapping[str, Declaration]


GetDeclared = Callable[[], Declared | None]
"""Gives a source's current declared schema, or None if it has none."""


def watch_declared(path: Path | None) -> GetDeclared:
    """For a source's `schema` file, which is read again whenever it changes."""
    return WatchedFile(path, read_declared).get if path else lambda: None


def read_declared(path: Path) -> Declared:
    try:
        return parse_declared(orjson.loads(path.read_bytes()))
    except orjson.JSONDecodeError as error:
        raise UserError(f"{path}:{error.lineno}: the schema is not JSON: {error.msg}") from None
    except UserError as problem:
        raise UserError(f"{path}:1: {problem}") from None


def parse_declared(entries: Any) -> Declared:
    """From the JSON of either format, each of which is an array of named types."""
    named: dict[str, Declaration] = defaultdict(Declaration)
    try:
        if not isinstance(entries, list):
            raise TypeError
        for entry in entries:
            read: Callable[[Entry, dict[str, Declaration]], Declaration]
            read = _extracted if "attributes" in entry or entry["type"] == "type" else _manifest
            declaration, slot = read(entry, named), named[entry["name"]]
            slot.title, slot.description = declaration.title, declaration.description
            slot.parts.append(declaration)
            if declaration.fields:
                declaration.type_name = declaration.type_name or entry["name"]
    except (KeyError, TypeError, AttributeError, RecursionError):
        raise UserError(
            "the schema is neither the output of `sanity schema extract` nor a manifest's `*.create-schema.json`"
        ) from None
    return Declared(dict(named))


def _extracted(node: Entry, named: dict[str, Declaration]) -> Declaration:
    match node["type"]:
        case "type":
            return _extracted(node["value"], named)
        case "inline":
            return Declaration(parts=[named[node["name"]]])
        case "array":
            return Declaration(parts=[_extracted(node["of"], named)])
        case "union":
            return Declaration(parts=[_extracted(member, named) for member in node["of"]])
        case "string" if "value" in node:
            return Declaration(choices={node["value"]: ""})
        case "object" | "document":
            return _extracted_object(node, named)
    return Declaration()


def _extracted_object(node: Entry, named: dict[str, Declaration]) -> Declaration:
    declaration = Declaration(parts=[_extracted(node["rest"], named)] if "rest" in node else [])
    for name, attribute in node["attributes"].items():
        declaration.fields[name] = _extracted(attribute["value"], named)
        declaration.fields[name].required = not attribute.get("optional")
    if "_type" in declaration.fields:
        declaration.type_name = next(iter(declaration.fields["_type"].choices), None)
    if "dereferencesTo" in node:
        declaration.targets = [_text(node["dereferencesTo"])]
    return declaration


def _manifest(entry: Entry, named: dict[str, Declaration]) -> Declaration:
    declaration = Declaration(
        title=_text(entry.get("title")),
        description=_text(entry.get("description")),
        required=any(_requires(group) for group in entry.get("validation", ())),
        choices=_listed((entry.get("options") or {}).get("list")),
        targets=[_text(target["type"]) for target in entry.get("to", ())],
        fields={member["name"]: _manifest(member, named) for member in entry.get("fields", ())},
        parts=[named[entry["type"]]],
    )
    members = entry.get("of", [])
    if entry["type"] == "block":
        annotations = {"type": "array", "of": entry.get("marks", {}).get("annotations", [])}
        declaration.fields |= {
            "children": _manifest({"type": "array", "of": members}, named),
            "markDefs": _manifest(annotations, named),
            "style": Declaration(choices=_listed(entry.get("styles"))),
            "listItem": Declaration(choices=_listed(entry.get("lists"))),
        }
        return declaration
    for member in members:
        declaration.parts.append(_manifest(member, named))
        declaration.parts[-1].type_name = _text(member.get("name", member["type"]))
    return declaration


def _requires(group: Entry) -> bool:
    rules = group.get("rules", ()) if group.get("level", "error") == "error" else ()
    return any(rule.get("flag") == "presence" and rule.get("constraint") == "required" for rule in rules)


def _listed(options: Any) -> dict[str, str]:
    """Options are plain values, or `{title, value}`."""
    if not isinstance(options, list):
        return {}
    entries = [option if isinstance(option, dict) else {"value": option} for option in options]
    return {entry["value"]: _text(entry.get("title")) for entry in entries if isinstance(entry.get("value"), str)}


def _text(value: Any) -> str:
    """On one line. A Studio may give a component where text is usual."""
    return " ".join(value.split()) if isinstance(value, str) else ""
