"""A tool's input schema, and the reading of its arguments, in the forms that real MCP clients cope with."""

from collections.abc import Mapping
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from vitrine.runtime.errors import UserError
from vitrine.settings.spelling import nearest, shortened

A = TypeVar("A", bound=BaseModel)
JsonSchema = dict[str, Any]

MAX_FAULTS = 5


class CamelCase(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


def input_schema(model: type[BaseModel]) -> JsonSchema:
    """The model's JSON Schema with no `$ref`, `anyOf` or `const`, and nothing that costs tokens to no purpose."""
    schema = model.model_json_schema()
    schema.pop("description", None)
    return _flat(schema, schema.pop("$defs", {}))


def _flat(schema: JsonSchema, definitions: Mapping[str, JsonSchema]) -> JsonSchema:
    flat = {key: value for key, value in schema.items() if key not in ("title", "additionalProperties")}
    if "$ref" in flat:
        model = definitions[flat.pop("$ref").rpartition("/")[2]]
        return _flat({key: value for key, value in model.items() if key != "description"} | flat, definitions)
    if "anyOf" in flat:
        (present,) = (choice for choice in flat.pop("anyOf") if choice.get("type") != "null")
        return _flat(present | flat, definitions)
    if "const" in flat:
        flat["enum"] = [flat.pop("const")]
    if flat.get("default") in (None, "", [], {}):
        flat.pop("default", None)
    if "items" in flat:
        flat["items"] = _flat(flat["items"], definitions)
    if "properties" in flat:
        flat["properties"] = {name: _flat(value, definitions) for name, value in flat["properties"].items()}
    return flat


def read_arguments(model: type[A], schema: JsonSchema, given: Mapping[str, Any]) -> A:
    try:
        return model.model_validate(_tidied(given, schema["properties"], ""))
    except ValidationError as error:
        faults = [_fault(detail["loc"], detail["type"], detail["msg"]) for detail in error.errors()[:MAX_FAULTS]]
        raise UserError(f"Bad arguments. {' '.join(faults)}") from None


def _tidied(given: Mapping[str, Any], properties: Mapping[str, JsonSchema], prefix: str) -> dict[str, Any]:
    """Takes null as absent, and JSON text as the object or array that it spells. Free-form objects are left alone."""
    tidy = {}
    for name, value in given.items():
        if value is None:
            continue
        if name not in properties:
            raise UserError(_unknown(name, properties, prefix))
        schema = properties[name]
        if isinstance(value, str) and schema.get("type") in ("object", "array"):
            value = _decoded(value, prefix + name, schema["type"])
        if isinstance(value, dict) and "properties" in schema:
            value = _tidied(value, schema["properties"], f"{prefix}{name}.")
        if value is not None:
            tidy[name] = value
    return tidy


def _decoded(text: str, name: str, kind: str) -> Any:
    try:
        return orjson.loads(text.strip() or "null")
    except orjson.JSONDecodeError:
        raise UserError(f"Bad arguments. `{name}` must be a JSON {kind}.") from None


def _unknown(name: str, properties: Mapping[str, JsonSchema], prefix: str) -> str:
    guess = nearest(name, properties)
    mend = f"Did you mean `{prefix}{guess}`?" if guess else f"There are: {', '.join(properties) or 'none'}."
    return f"Bad arguments. There is no argument `{prefix}{shortened(name)}`. {mend}"


def _fault(location: tuple[int | str, ...], kind: str, message: str) -> str:
    name = shortened(".".join(map(str, location)))
    if kind == "missing":
        return f"`{name}` is required."
    if kind in ("model_type", "dict_type"):
        return f"`{name}` must be a JSON object."
    message = message.removeprefix("Value error, ").rstrip(".")
    return f"`{name}`: {message}." if name else f"{message}."
